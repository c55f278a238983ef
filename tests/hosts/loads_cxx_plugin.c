/* A C program loads a C++ plug-in, so the C++ library comes late and outside the global scope.
 * Its new must still call the new-handler and throw bad_alloc. */
#include "host.h"

#include <dlfcn.h>

int main(void) {
    while (!has_used_ms(500)) {
        void *plugin = dlopen("$ORIGIN/cxx_plugin.so", RTLD_LAZY);
        CHECK(plugin);
        void (*work)(void) = (void (*)(void))dlsym(plugin, "plugin_work");
        for (int i = 0; i < 100; i++)
            work();
        CHECK(!dlclose(plugin));
    }
    puts("ok");
    return 0;
}

/* A host loads plug-ins with RTLD_DEEPBIND, so that they call libc past every hook, and with
 * dlmopen, so that they have a libc of their own. Blocks still pass between the first two. */
#include "host.h"

#include <dlfcn.h>

static void use(void *plugin, int shares_heap) {
    CHECK(plugin);
    char *(*work)(char *) = (char *(*)(char *))dlsym(plugin, "plugin_work");
    void (*release)(void *) = shares_heap ? free : (void (*)(void *))dlsym(plugin, "plugin_free");
    for (int i = 0; i < 4; i++) {
        char *result = work(shares_heap ? malloc(1 << 20) : NULL);
        CHECK(!strcmp(result, "done"));
        release(result);
    }
    CHECK(!dlclose(plugin));
}

int main(void) {
    for (int round = 0; round < 5; round++) {
        use(dlopen("$ORIGIN/plugin.so", RTLD_NOW | RTLD_DEEPBIND), 1);
        use(dlmopen(LM_ID_NEWLM, "$ORIGIN/plugin.so", RTLD_NOW), 0);
    }
    puts("ok");
    return 0;
}

/* A crash reporter works inside dl_iterate_phdr while another thread runs a plug-in's
 * constructors. Both hold the loader's locks, so no sample may wait for those. */
#include "host.h"

#include <dlfcn.h>
#include <link.h>

static int inspect(struct dl_phdr_info *module, size_t size, void *unused) {
    churn_for_ms(2);
    return 0;
}

static void *reload(void *unused) {
    while (!has_used_ms(500)) {
        void *plugin = dlopen("$ORIGIN/plugin.so", RTLD_NOW);
        CHECK(plugin && !dlclose(plugin));
    }
    return NULL;
}

__attribute__((constructor)) static void start_early(void) {
    dl_iterate_phdr(inspect, NULL);
}

int main(void) {
    pthread_t other = start_thread(reload, NULL);
    while (!has_used_ms(500)) {
        dl_iterate_phdr(inspect, NULL);
        churn_for_ms(2);
    }
    join_thread(other);
    puts("ok");
    return 0;
}

/* A plug-in that works while it is loaded and unloaded, and when it is asked to. */
#include "host.h"

__attribute__((constructor, destructor)) static void prepare(void) {
    churn_for_ms(2);
}

char *plugin_work(char *gift) {
    free(gift);
    churn_for_ms(10);
    return strdup("done");
}

void plugin_free(void *result) {
    free(result);
}

#include "preload/collector/hosts/requests.h"

#include "preload/collector/base/run.h"
#include "preload/collector/hosts/spans.h"
#include "preload/collector/windows/windows.h"
#include "proto/conventions.h"

#include <libiberty/hashtab.h>
#include <libiberty/libiberty.h>

enum { MOST_NAMES = 1000 };

static uint32_t control;

void requests_follow_setting(void) {
    static uint32_t change_count;
    uint32_t mode = run.settings.requests;
    if (mode != REQUESTS_OFF)
        windows_expect_spans();
    if (change_count && mode == control % REQUESTS_CHANGE)
        return;
    control = mode == REQUESTS_OFF ? 0 : mode + change_count * REQUESTS_CHANGE;
    change_count++;
    FOR_EACH_HOST(host)
        spans_end_requests(host);
}

uint32_t requests_control(void) {
    return control;
}

const char *requests_admit(const char *name) {
    static htab_t names;
    if (run.settings.requests == REQUESTS_OFF)
        return NULL;
    if (!names)
        names = htab_create(2 * (size_t)MOST_NAMES, htab_hash_string, htab_eq_string, NULL);
    if (htab_find(names, name))
        return name;
    if (htab_elements(names) >= MOST_NAMES)
        return OTHER_NAME;
    *htab_find_slot(names, name, INSERT) = xstrdup(name);
    return name;
}

#include "preload/channel/joining.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void tree_address_format(const struct tree_address *address, char text[TREE_ADDRESS_TEXT_SIZE]) {
    snprintf(text, TREE_ADDRESS_TEXT_SIZE,
             "%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64 "-%" PRIx32 "-%" PRIx32 "-%" PRIx32,
             address->run_id, address->secret, address->settings_hash, address->first_pid,
             address->uid, address->collector_pid);
}

bool tree_address_parse(const char *text, struct tree_address *address) {
    enum { FIELD_COUNT = 6 };
    uint64_t fields[FIELD_COUNT];
    for (int i = 0; i < FIELD_COUNT; i++) {
        char *end;
        fields[i] = strtoull(text, &end, 16);
        if (end == text || *end != (i < FIELD_COUNT - 1 ? '-' : '\0'))
            return false;
        text = end + 1;
    }
    *address =
        (struct tree_address){fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]};
    return true;
}

/* Which of its image's modules one process has loaded now. */
#pragma once

#include "preload/collector/code/image.h"

/* Starts zeroed. */
struct address_space {
    struct loaded_module *loaded; /* By address. */
    size_t count;
    uint64_t version; /* Address spaces of the same version are the same. */
};

void address_space_load(struct address_space *space, struct image *image,
                        const struct module_record *record, pid_t pid);
void address_space_unload(struct address_space *space, uint64_t identity);
place address_space_locate(const struct address_space *space, uint64_t address);
size_t address_space_module_number(const struct address_space *space, size_t index);
struct address_space address_space_copy(const struct address_space *space);
void address_space_clear(struct address_space *space);

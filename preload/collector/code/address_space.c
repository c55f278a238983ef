#include "preload/collector/code/address_space.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

struct loaded_module {
    uint64_t start, end, identity;
    size_t number;
};

static void replace_range(struct address_space *space, size_t first, size_t end,
                          const struct loaded_module *with) {
    static uint64_t last_version;
    size_t added = with != NULL, after = space->count - end;
    space->loaded = XRESIZEVEC(struct loaded_module, space->loaded, space->count + 1);
    memmove(&space->loaded[first + added], &space->loaded[end], after * sizeof *space->loaded);
    if (with)
        space->loaded[first] = *with;
    space->count = first + added + after;
    space->version = ++last_version;
}

static size_t first_ending_after(const struct address_space *space, uint64_t address) {
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->loaded[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void address_space_load(struct address_space *space, struct image *image,
                        const struct module_record *record, pid_t pid) {
    if (record->start >= record->end || record->segment_count > MOST_CODE_SEGMENTS ||
        space->count >= MOST_IMAGE_MODULES)
        return;
    size_t first = first_ending_after(space, record->start), end = first;
    while (end < space->count && space->loaded[end].start < record->end)
        end++;
    replace_range(space, first, end,
                  &(struct loaded_module){record->start, record->end, record->event.address,
                                          image_number_module(image, record, pid)});
}

void address_space_unload(struct address_space *space, uint64_t identity) {
    for (size_t i = space->count; i--;)
        if (space->loaded[i].identity == identity)
            replace_range(space, i, i + 1, NULL);
}

place address_space_locate(const struct address_space *space, uint64_t address) {
    size_t index = first_ending_after(space, address);
    bool is_inside = index < space->count && space->loaded[index].start <= address;
    return place_address(address) | (is_inside ? space->loaded[index].number : 0)
                                        << PLACE_ADDRESS_BITS;
}

size_t address_space_module_number(const struct address_space *space, size_t index) {
    return space->loaded[index].number;
}

struct address_space address_space_copy(const struct address_space *space) {
    struct address_space copy = *space;
    copy.loaded = space->count ? XDUPVEC(struct loaded_module, space->loaded, space->count) : NULL;
    return copy;
}

void address_space_clear(struct address_space *space) {
    free(space->loaded);
    *space = (struct address_space){0};
}

#include "preload/collector/code/image.h"

#include "preload/collector/base/run.h"
#include "preload/control/text.h"
#include "proto/array.h"

#include <libiberty/hashtab.h>
#include <stdlib.h>
#include <string.h>

struct loaded_module {
    uint64_t start, end, identity;
    size_t number;
};

static char *quote_command_line(const struct join_message *join) {
    char *text = NULL;
    size_t length, size = join->command_line_size;
    size = size < sizeof join->command_line ? size : sizeof join->command_line;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        xmalloc_failed(0);
    for (size_t used = 0; used < size;) {
        char *argument = xstrndup(join->command_line + used, size - used);
        fputs(used ? " " : "", out);
        text_print_shell_word(out, argument);
        used += strlen(argument) + 1;
        free(argument);
    }
    fputs(size == sizeof join->command_line ? " ..." : "", out);
    fclose(out);
    return text;
}

struct image *image_create(const struct join_message *join) {
    struct image *image = XCNEW(struct image);
    image->users = 1;
    image->program = xstrndup(join->program, sizeof join->program - 1);
    image->command_line = quote_command_line(join);
    image->is_selected = settings_select_program(&run.settings, image->program);
    return image;
}

struct image *image_use(struct image *image) {
    image->users++;
    return image;
}

void image_release(struct image *image) {
    if (--image->users)
        return;
    for (size_t i = 0; i < image->module_count; i++) {
        binary_release(image->modules[i]->binary);
        free(image->modules[i]);
    }
    if (image->stacks)
        htab_delete(image->stacks);
    free(image->modules);
    free(image->program);
    free(image->command_line);
    free(image);
}

/* A library that is loaded again at the same address keeps its number. 0 if there is no room. */
static size_t number_module(struct image *image, const struct module_record *record, pid_t pid) {
    struct module module = {.binary = binary_get(record, pid),
                            .load_bias = record->load_bias,
                            .start = record->start,
                            .end = record->end,
                            .is_program = record->role == MODULE_PROGRAM,
                            .is_profiler = record->role == MODULE_PROFILER,
                            .segment_count = record->segment_count};
    memcpy(module.segments, record->segments, sizeof module.segments);
    size_t number = image->module_count;
    while (number && (image->modules[number - 1]->binary != module.binary ||
                      image->modules[number - 1]->start != module.start))
        number--;
    if (number || image->module_count == MOST_IMAGE_MODULES) {
        binary_release(module.binary);
        return number;
    }
    ARRAY_APPEND(image->modules, image->module_count, XDUP(struct module, &module));
    return image->module_count;
}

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
                                          number_module(image, record, pid)});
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

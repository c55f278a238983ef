#include "preload/collector/code/code_copies.h"

#include <libiberty/libiberty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COPIES = 1024 };

struct code_copy {
    uint64_t start, end;
    place original; /* Of `start`. */
    struct code_copy *older;
};

struct mapping {
    uint64_t start, end, file_offset, inode;
};

/* The line is START-END rwxp OFFSET DEVICE INODE PATH. */
static bool parse_executable_mapping(char *line, struct mapping *mapping) {
    enum { RANGE, RIGHTS, OFFSET, DEVICE, INODE, FIELD_COUNT };
    char *fields[FIELD_COUNT], *dash;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strsep(&line, " ");
    if (!fields[INODE] || !strchr(fields[RIGHTS], 'x'))
        return false;
    mapping->start = strtoull(fields[RANGE], &dash, 16);
    mapping->end = strtoull(dash + 1, NULL, 16);
    mapping->file_offset = strtoull(fields[OFFSET], NULL, 16);
    mapping->inode = strtoull(fields[INODE], NULL, 10);
    return mapping->inode;
}

/* 0 if it is not the executable's code. Devices are not compared: overlayfs shows two. */
static uint64_t original_address(const struct image *image, const struct mapping *mapping) {
    for (size_t i = 0; i < image->module_count; i++) {
        const struct module *module = image->modules[i];
        if (!module->is_program || module->binary->file.st_ino != mapping->inode)
            continue;
        for (size_t k = 0; k < module->segment_count; k++) {
            const struct code_segment *segment = &module->segments[k];
            uint64_t offset = mapping->file_offset - segment->file_offset;
            if (offset < segment->limit - segment->start)
                return segment->start + offset;
        }
    }
    return 0;
}

void code_copies_look(struct code_copies *copies, struct task task, const struct image *image,
                      const struct address_space *space) {
    char path[TASK_PATH_SIZE], *line = NULL;
    FILE *maps = fopen(task_path(task, "maps", path), "re");
    if (!maps)
        return;
    for (size_t capacity = 0; copies->count < MOST_COPIES && getline(&line, &capacity, maps) > 0;) {
        struct mapping mapping;
        if (!parse_executable_mapping(line, &mapping) ||
            place_module_number(address_space_locate(space, mapping.start)))
            continue;
        place original = address_space_locate(space, original_address(image, &mapping));
        if (!original || code_copies_original(copies, mapping.start) == original)
            continue;
        struct code_copy copy = {mapping.start, mapping.end, original, copies->newest};
        copies->newest = XDUP(struct code_copy, &copy);
        copies->count++;
    }
    free(line);
    fclose(maps);
}

place code_copies_original(const struct code_copies *copies, uint64_t address) {
    for (const struct code_copy *copy = copies->newest; copy; copy = copy->older)
        if (address >= copy->start && address < copy->end)
            return copy->original + (address - copy->start);
    return 0;
}

void code_copies_clear(struct code_copies *copies) {
    for (struct code_copy *copy; (copy = copies->newest); free(copy))
        copies->newest = copy->older;
    copies->count = 0;
}

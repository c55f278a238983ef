#include "preload/symbols/perf_map.h"

#include "preload/symbols/name_pool.h"

#include <ctype.h>
#include <errno.h>
#include <libiberty/libiberty.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_BYTES = 65536, TAIL_BYTES = 256, LINE_SIZE = PERF_MAP_LONGEST_NAME + 64 };

struct code {
    uint64_t start, end;
    const char *name;
};

struct perf_map {
    int fd;
    struct perf_map_limits limits;
    struct reading {
        void *tree; /* Of codes that do not overlap, for tsearch. */
        struct name_pool *names;
        size_t bytes, lines;
        char line[LINE_SIZE]; /* The start of the one that has not ended yet. */
        size_t line_length;
        char tail[TAIL_BYTES]; /* The last bytes read: if they change, the file is another. */
        size_t tail_length;
    } read;
};

/* Codes that overlap are equal. */
static int compare(const void *left_code, const void *right_code) {
    const struct code *left = left_code, *right = right_code;
    return (left->start >= right->end) - (left->end <= right->start);
}

static struct code *find_overlap(const struct reading *read, struct code wanted) {
    struct code **node = tfind(&wanted, &read->tree, compare);
    return node ? *node : NULL;
}

static void insert(struct reading *read, struct code code) {
    if (code.start < code.end && !tsearch(XDUP(struct code, &code), &read->tree, compare))
        xmalloc_failed(sizeof code);
}

static void overwrite(struct reading *read, struct code code) {
    for (struct code *old; (old = find_overlap(read, code)); free(old)) {
        tdelete(old, &read->tree, compare);
        insert(read, (struct code){old->start, code.start, old->name});
        insert(read, (struct code){code.end, old->end, old->name});
    }
    insert(read, code);
}

/* Also takes the blanks that must follow it. */
static bool take_number(char **text, uint64_t *number) {
    if (!isxdigit((unsigned char)**text))
        return false;
    errno = 0;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks && !errno;
}

static void end_line(struct reading *read) {
    size_t length = read->line_length;
    read->line[length - (length && read->line[length - 1] == '\r')] = '\0';
    read->line_length = 0;
    read->lines++;
    char *rest = read->line;
    uint64_t start, size;
    if (!take_number(&rest, &start) || !take_number(&rest, &size) || !*rest ||
        start + size <= start)
        return;
    const char *name = name_pool_format(read->names, "%.*s", PERF_MAP_LONGEST_NAME, rest);
    overwrite(read, (struct code){start, start + size, name});
}

static void forget(struct reading *read) {
    tdestroy(read->tree, free);
    if (read->names)
        name_pool_destroy(read->names);
    *read = (struct reading){0};
}

static bool was_rewritten(const struct perf_map *map) {
    char tail[TAIL_BYTES];
    size_t length = map->read.tail_length;
    return pread(map->fd, tail, length, (off_t)(map->read.bytes - length)) != (ssize_t)length ||
           memcmp(tail, map->read.tail, length) != 0;
}

/* Returns how many of the bytes were within the limits. */
static size_t take_bytes(struct perf_map *map, const char *bytes, size_t size) {
    struct reading *read = &map->read;
    size_t taken = 0;
    for (; taken < size && read->bytes < map->limits.bytes && read->lines < map->limits.lines;
         taken++, read->bytes++) {
        if (bytes[taken] == '\n')
            end_line(read);
        else if (read->line_length < LINE_SIZE - 1)
            read->line[read->line_length++] = bytes[taken];
    }
    size_t added = taken < TAIL_BYTES ? taken : TAIL_BYTES;
    size_t kept = read->tail_length < TAIL_BYTES - added ? read->tail_length : TAIL_BYTES - added;
    memmove(read->tail, read->tail + read->tail_length - kept, kept);
    memcpy(read->tail + kept, bytes + taken - added, added);
    read->tail_length = kept + added;
    return taken;
}

struct perf_map *perf_map_open(int fd, struct perf_map_limits limits) {
    struct perf_map *map = XCNEW(struct perf_map);
    map->fd = fd;
    map->limits = limits;
    return map;
}

void perf_map_close(struct perf_map *map) {
    forget(&map->read);
    close(map->fd);
    free(map);
}

bool perf_map_update(struct perf_map *map) {
    if (was_rewritten(map))
        forget(&map->read);
    if (!map->read.names)
        map->read.names = name_pool_create();
    char chunk[CHUNK_BYTES];
    for (ssize_t size; (size = pread(map->fd, chunk, sizeof chunk, (off_t)map->read.bytes)) > 0;)
        if (take_bytes(map, chunk, size) < (size_t)size)
            return false;
    return true;
}

const char *perf_map_find(const struct perf_map *map, uint64_t address) {
    const struct code *code = find_overlap(&map->read, (struct code){address, address + 1, NULL});
    return code && address < code->end ? code->name : NULL;
}

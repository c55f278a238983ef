/* The names that a JIT compiler gives its code, in lines of `START SIZE NAME`: perf's map format.
 *
 * Runs in the collector, never in a host; one thread at a time may use a map. The file may hold
 * anything. Lines that are malformed or unfinished are skipped, and where two overlap the later one
 * wins. Running out of memory ends the process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PERF_MAP_LONGEST_NAME = 1024 }; /* Longer ones are cut. */

struct perf_map_limits {
    size_t bytes, lines;
};

struct perf_map;

/* Takes over `fd`, a regular file. Reads nothing yet. */
struct perf_map *perf_map_open(int fd, struct perf_map_limits limits);
void perf_map_close(struct perf_map *map);

/* Reads what has been added, or all again if the file has been rewritten. False if the file goes on
 * past the limits. */
bool perf_map_update(struct perf_map *map);

/* Of a run-time address: never empty, and valid until the next update. NULL if there is none. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

/* Finds the /tmp/perf-PID.map of each host, and keeps it open: by the time that a profile is
 * written, the process and its /tmp may be gone. */
#pragma once

#include "preload/collector/code/code_copies.h"
#include "preload/symbols/perf_map.h"

#include <sys/stat.h>

struct host;
struct snapshot;

struct jit_map {
    struct perf_map *names; /* For the writer's thread alone, through code_names.h. */
    struct code_copies copies;
    struct stat file;
    size_t users;
};

/* Looks for the maps of the hosts that are due. */
void jit_maps_tend(bool is_tick);

/* Looks now, so the host must still have its counts. With a use taken; or NULL. */
struct jit_map *jit_maps_get(const struct host *host);

/* The same into a snapshot, with a note if a file was refused. */
void jit_maps_attach(struct snapshot *snapshot, const struct host *host);

void jit_map_release(struct jit_map *map); /* Accepts NULL. */
void jit_maps_forget(struct host *host);

/* The files that hosts have loaded. Each is opened as soon as it is reported, so that it can be
 * replaced or deleted afterwards, and is shared by all hosts that load it. */
#pragma once

#include "preload/channel/records.h"
#include "preload/symbols/object.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/types.h>

struct binary {
    char *path;
    char build_id[BUILD_ID_FIELD_SIZE];
    struct object *object;           /* For the writer's thread alone. */
    struct call_frames *call_frames; /* NULL until they are needed. */
    atomic_bool is_sampled;
    bool is_prepared;
    bool is_deferred; /* No descriptor could be spared, so it is opened anew for each profile. */

    size_t users;
    bool was_found;
    struct stat file;
    int borrowed_fd; /* The object's, unless that has since found the file overwritten. */
    struct binary *next;
};

/* `pid` may be 0. Never fails: a file that cannot be found gives no names. */
struct binary *binary_get(const struct module_record *module, pid_t pid);
struct binary *binary_use(struct binary *binary);
void binary_release(struct binary *binary);

/* A new descriptor, or -1. */
int binary_open_file(const struct binary *binary);

/* On the writer's thread, around each use of `object`. */
void binary_begin_reading(struct binary *binary);
void binary_end_reading(struct binary *binary);

struct call_frames *binary_call_frames(struct binary *binary);

/* A binary that stacks pass through and that nothing has read yet, with a use taken; or NULL. */
struct binary *binary_take_unprepared(void);

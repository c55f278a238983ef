/* Times a thread's wait for a lock, a condition or another thread. For the hooks of those calls;
 * never allocates or waits, and leaves errno alone. A hook that has found that it must wait goes:
 *
 *     struct wait wait = wait_begin(kind, object);
 *     result = real(object);
 *     wait_end(&wait, result == 0);
 */
#pragma once

#include "preload/recorder/mutex.h"
#include "preload/recorder/thread_cell.h"

struct wait {
    enum wait_kind kind;
    const void *object;
    uint64_t began_ns;
    struct mutex_wait contention; /* For a mutex or a rwlock, whose holder is to be charged. */
};

/* In place of wait_end, where the call turns out not to have waited. Not for a lock. */
void wait_cancel(void);

struct wait wait_begin_noted(enum wait_kind kind, const void *object);

static inline __attribute__((always_inline)) struct wait wait_begin(enum wait_kind kind,
                                                                    const void *object) {
    wait_cancel(); /* One that longjmp has left. */
    thread_cell_note_call();
    return wait_begin_noted(kind, object);
}

void wait_end(const struct wait *wait, bool succeeded);

/* glibc builds C11's threads on its own pthreads, past every hook, and so do the hooks of the C11
 * calls. May be used anywhere. */
#pragma once

#include <errno.h>
#include <threads.h>

static inline int c11_result(int error) {
    return !error               ? thrd_success
           : error == ETIMEDOUT ? thrd_timedout
           : error == EBUSY     ? thrd_busy
           : error == ENOMEM    ? thrd_nomem
                                : thrd_error;
}

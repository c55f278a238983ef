/* Libraries coming and going. dlopen has no hook, because it takes $ORIGIN from its caller. */
#include "preload/recorder/modules.h"
#include "preload/recorder/thread.h"
#include "preload/recorder/watched_functions.h"
#include "shim/next.h"

#include <errno.h>

/* The _init that the linker puts in every library calls this function of gprof's, if anything
 * defines it. Hearing of a library now lets the collector open it before it can be replaced. */
HOOK void __gmon_start__(void) {
    if (modules_report_arrival(__builtin_return_address(0)))
        watched_functions_meet_library();
}

HOOK int dlclose(void *library) {
    modules_before_unload();
    int result = NEXT(dlclose)(library);
    modules_after_unload();
    return result;
}

/* libunwind opens a pipe as it loads, to test addresses with, and would keep it open. */
HOOK int pipe2(int ends[2], int flags) {
    if (!this_thread.in_libunwind)
        return NEXT(pipe2)(ends, flags);
    errno = EMFILE;
    return -1;
}

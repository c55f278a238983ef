/* Start-up and exit. exit itself needs no hook: it runs handlers. */
#include "preload/recorder/process.h"
#include "shim/allocator.h"

#include <errno.h>

static const char own_version[] = LIBPROF_VERSION;
HOOK extern const char libprof_version[sizeof own_version] __attribute__((alias("own_version")));

/* The library is linked to be initialised first, so libc has not set `environ` yet. */
__attribute__((constructor)) static void start(int argument_count, char **arguments,
                                               char **environment) {
    (void)argument_count;
    int saved_errno = errno;
    next_resolve();
    const void *first_copy = dlsym(RTLD_DEFAULT, "libprof_version");
    process_start(arguments, environment, first_copy && first_copy != own_version);
    errno = saved_errno;
}

HOOK int __libc_start_main(int (*main)(int, char **, char **), int argument_count, char **arguments,
                           void (*init)(void), void (*fini)(void), void (*loader_fini)(void),
                           void *stack_end) {
    int saved_errno = errno;
    allocator_resolve();
    arguments = process_finish_start(argument_count, arguments);
    allocator_identify();
    errno = saved_errno;
    return NEXT(__libc_start_main)(main, argument_count, arguments, init, fini, loader_fini,
                                   stack_end);
}

HOOK void _exit(int status) {
    process_exit();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

HOOK void _Exit(int status) {
    _exit(status);
}

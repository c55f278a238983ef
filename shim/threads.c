/* Creating and naming threads. */
#include "preload/recorder/thread.h"
#include "preload/recorder/thread_life.h"
#include "shim/next.h"

HOOK int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*routine)(void *), void *argument) {
    struct thread_launch *launch = thread_launch_prepare(routine, argument, attributes);
    if (!launch)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    int error = NEXT(pthread_create)(thread, attributes, thread_launch_run, launch);
    if (error)
        thread_launch_cancel(launch);
    return error;
}

/* The routine returns an int instead of a pointer, in the same register. */
HOOK int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    struct thread_launch *launch = thread_launch_prepare((void *)routine, argument, NULL);
    if (!launch)
        return NEXT(thrd_create)(thread, routine, argument);
    int result = NEXT(thrd_create)(thread, (void *)thread_launch_run, launch);
    if (result != thrd_success)
        thread_launch_cancel(launch);
    return result;
}

HOOK int pthread_setname_np(pthread_t thread, const char *name) {
    int error = NEXT(pthread_setname_np)(thread, name);
    thread_names_changed();
    return error;
}

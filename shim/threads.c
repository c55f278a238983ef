/* Creating, joining and naming threads. */
#include "preload/recorder/thread.h"
#include "preload/recorder/thread_life.h"
#include "preload/recorder/waits.h"
#include "shim/c11_result.h"
#include "shim/deadline.h"

static void after_creation(struct thread_launch *launch, bool succeeded) {
    if (succeeded)
        thread_life_report_creator();
    else if (launch)
        thread_launch_cancel(launch);
}

static int create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                  void *argument) {
    struct thread_launch *launch = thread_launch_prepare(routine, argument, attributes);
    int error = launch ? NEXT(pthread_create)(thread, attributes, thread_launch_run, launch)
                       : NEXT(pthread_create)(thread, attributes, routine, argument);
    after_creation(launch, !error);
    return error;
}

static int create_with_room(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument) {
    pthread_attr_t roomier;
    if (attributes)
        roomier = *attributes; /* Borrows the host's CPU set and mask, so it is not destroyed. */
    else if (pthread_getattr_default_np(&roomier))
        return create(thread, NULL, routine, argument);
    thread_life_add_room(&roomier);
    int error = create(thread, &roomier, routine, argument);
    if (!attributes)
        pthread_attr_destroy(&roomier);
    return error;
}

HOOK int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*routine)(void *), void *argument) {
    if (thread_life_needs_room(attributes))
        return create_with_room(thread, attributes, routine, argument);
    return create(thread, attributes, routine, argument);
}

/* The routine returns an int instead of a pointer, in the same register. */
HOOK int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    if (thread_life_needs_room(NULL))
        return c11_result(create_with_room(thread, NULL, (void *)routine, argument));
    struct thread_launch *launch = thread_launch_prepare((void *)routine, argument, NULL);
    int result = launch ? NEXT(thrd_create)(thread, (void *)thread_launch_run, launch)
                        : NEXT(thrd_create)(thread, routine, argument);
    after_creation(launch, result == thrd_success);
    return result;
}

static int join(pthread_t thread, void **result, struct deadline deadline) {
    /* Unlike a join, a try does not check that there is a thread. */
    if (thread && deadline_is_valid(deadline) && pthread_tryjoin_np(thread, result) == 0)
        return 0;
    struct wait wait = wait_begin(WAIT_JOIN, (const void *)thread);
    int error = CALL_BY_FORM(deadline, pthread_join, pthread_timedjoin_np, pthread_clockjoin_np,
                             thread, result);
    wait_end(&wait, !error);
    return error;
}

HOOK int pthread_join(pthread_t thread, void **result) {
    return join(thread, result, NO_DEADLINE);
}

HOOK int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *time) {
    return join(thread, result, TIMED(time));
}

HOOK int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                              const struct timespec *time) {
    return join(thread, result, BY_CLOCK(clock, time));
}

HOOK int thrd_join(thrd_t thread, int *result) {
    void *returned = NULL;
    int error = join(thread, &returned, NO_DEADLINE);
    if (result)
        *result = (int)(uintptr_t)returned;
    return c11_result(error);
}

HOOK int pthread_setname_np(pthread_t thread, const char *name) {
    int error = NEXT(pthread_setname_np)(thread, name);
    thread_names_changed();
    return error;
}

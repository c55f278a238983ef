#include "cli/doctor/patient.h"

#include "preload/control/quantity.h"
#include "preload/include/libprof.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A machine's first perf event takes some tens of milliseconds to open. */
#define WORK_NS (200 * MILLISECOND_NS)

static int64_t thread_cpu_ns(void) {
    struct timespec time;
    return clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) ? WORK_NS
                                                         : time.tv_sec * SECOND_NS + time.tv_nsec;
}

static void *work(void *unused) {
    (void)unused;
    while (thread_cpu_ns() < WORK_NS) {
        for (volatile int i = 0; i < 2000000; i++)
            continue;
        getppid();
    }
    prof_command("dump threads", NULL, 0);
    char status[2048];
    if (prof_command("status", status, sizeof status) == 0)
        puts(status);
    return NULL;
}

static bool print_library(void) {
    Dl_info library;
    void *function = dlsym(RTLD_DEFAULT, "libprof_command");
    return function && dladdr(function, &library) &&
           dprintf(STDOUT_FILENO, PATIENT_LIBRARY "%s\n", library.dli_fname) > 0;
}

int patient_main(const char *argument) {
    bool works = !strcmp(argument, PATIENT_WORKS);
    if (!works && strcmp(argument, PATIENT_LOADS) != 0)
        return -1;
    if (!print_library())
        return EXIT_FAILURE;
    if (!works)
        return EXIT_SUCCESS;
    /* This thread is the blocked one that the dump has to read. */
    pthread_t worker;
    int error = pthread_create(&worker, NULL, work, NULL);
    if (error)
        fprintf(stderr, "prof: cannot start a thread: %s\n", strerror(error));
    return error || pthread_join(worker, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}

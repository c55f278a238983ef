/* Usage: cpu_mix THREADS MILLISECONDS_EACH
 * Each thread takes turns at two kinds of arithmetic and two kinds of system call. Prints the CPU
 * time of each function, and the kernel's figures for the process. */
#include "tests/programs/clocks.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_THREADS = 64, BUFFER_SIZE = 4 << 20 };

static _Atomic int64_t much_ns, little_ns, long_calls_ns, short_calls_ns;
static int64_t each_ns;
static int zero;

DISTINCT static void compute_much(int64_t ns) {
    much_ns += spin_for(ns);
}

DISTINCT static void compute_little(int64_t ns) {
    little_ns += spin_for(ns);
}

/* Seldom reads the CPU clock, for the same reason as spin_for. */
static int64_t read_for(int64_t ns, char *buffer, size_t size) {
    int64_t start_ns = thread_cpu_ns(), used_ns;
    while ((used_ns = thread_cpu_ns() - start_ns) < ns)
        for (int64_t until_ns = wall_ns() + ns - used_ns; wall_ns() < until_ns;)
            if (read(zero, buffer, size) < 0)
                abort();
    return used_ns;
}

DISTINCT static void make_long_calls(int64_t ns, char *buffer) {
    long_calls_ns += read_for(ns, buffer, BUFFER_SIZE);
}

DISTINCT static void make_short_calls(int64_t ns, char *buffer) {
    short_calls_ns += read_for(ns, buffer, 1);
}

/* Turns of uneven length, so that they do not fall in step with any timer. */
static void *work(void *seed_pointer) {
    unsigned seed = (uintptr_t)seed_pointer;
    char *buffer = malloc(BUFFER_SIZE);
    while (thread_cpu_ns() < each_ns) {
        int64_t unit_ns = 4 * MILLISECOND + rand_r(&seed) % (8 * MILLISECOND);
        compute_much(4 * unit_ns);
        make_long_calls(3 * unit_ns, buffer);
        compute_little(unit_ns);
        make_short_calls(2 * unit_ns, buffer);
    }
    free(buffer);
    return NULL;
}

static long long to_ns(struct timeval time) {
    return time.tv_sec * 1000 * MILLISECOND + time.tv_usec * 1000;
}

int main(int count, char **arguments) {
    long thread_count = count == 3 ? strtol(arguments[1], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MOST_THREADS)
        return 2;
    each_ns = strtol(arguments[2], NULL, 10) * MILLISECOND;
    zero = open("/dev/zero", O_RDONLY);
    pthread_t threads[MOST_THREADS];
    for (long i = 1; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    work(NULL);
    for (long i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"user\": %lld, \"system\": %lld, \"functions\": {\"compute_much\": %ld, "
           "\"compute_little\": %ld, \"make_long_calls\": %ld, \"make_short_calls\": %ld}}\n",
           to_ns(usage.ru_utime), to_ns(usage.ru_stime), much_ns, little_ns, long_calls_ns,
           short_calls_ns);
    return 0;
}

/* A 120 Hz loop that marks its frames. One computes for too long and one waits for a "disk".
 *
 *     cc -O2 -g examples/frames.c -I preload/include -o frames
 *     prof run -- ./frames && prof spans
 */
#include <libprof.h>
#include <time.h>

enum { FRAMES = 240, FRAME_NS = 1000000000 / 120, SLOW_FRAME = 80, BLOCKED_FRAME = 160 };

static long long read_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Reading the CPU clock is a system call, so it mostly goes by the other. */
static inline __attribute__((always_inline)) void work_for_us(long long microseconds) {
    long long end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1000;
    for (long long left_ns; (left_ns = end_ns - read_ns(CLOCK_THREAD_CPUTIME_ID)) > 0;) {
        long long until_ns = read_ns(CLOCK_MONOTONIC) + left_ns;
        while (read_ns(CLOCK_MONOTONIC) < until_ns)
            for (volatile int i = 0; i < 20000; i++)
                continue;
    }
}

static __attribute__((noinline)) void simulate(void) {
    work_for_us(1300);
}

static __attribute__((noinline)) void draw(void) {
    work_for_us(700);
}

static __attribute__((noinline)) void find_paths(void) {
    work_for_us(60000);
}

static __attribute__((noinline)) void load_texture(void) {
    struct timespec disk = {0, 80000000};
    nanosleep(&disk, NULL);
}

static __attribute__((noinline)) void wait_for_display(long long began_ns) {
    long long next_ns = began_ns + FRAME_NS;
    struct timespec next = {next_ns / 1000000000, next_ns % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
}

int main(void) {
    for (int frame = 1; frame <= FRAMES; frame++) {
        prof_frame();
        long long began_ns = read_ns(CLOCK_MONOTONIC);
        simulate();
        if (frame == SLOW_FRAME)
            find_paths();
        if (frame == BLOCKED_FRAME)
            load_texture();
        draw();
        wait_for_display(began_ns);
    }
    prof_frame();
    return 0;
}

/* Prints, as JSON, what libprof.h's marks cost, and how much longer work takes once its thread
 * marks frames. Rounds are short and far apart, so that every mark finds room in the ring. */
#include "preload/include/libprof.h"
#include "tests/bench/median.h"
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <stdio.h>

enum { ROUNDS = 101, MARKS = 1000, FRAMES = 20, SPINS_IN_FRAME = 50 };

DISTINCT static void mark_scopes(void) {
    for (int i = 0; i < MARKS; i++)
        prof_scope_end(prof_scope_begin("GET /index.html", 0));
}

DISTINCT static void mark_frames(void) {
    for (int i = 0; i < MARKS; i++)
        prof_frame();
}

static double time_marks(void (*mark)(void)) {
    double each_ns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        sleep_ms(20);
        int64_t start_ns = wall_ns();
        mark();
        each_ns[round] = (double)(wall_ns() - start_ns) / MARKS;
    }
    return median(each_ns, ROUNDS);
}

static void *time_work(void *marks_frames) {
    int64_t start_ns = 0;
    for (int frame = -FRAMES; frame < FRAMES; frame++) { /* The first half lets the rate change. */
        start_ns = frame ? start_ns : thread_cpu_ns();
        if (marks_frames)
            prof_frame();
        for (int i = 0; i < SPINS_IN_FRAME; i++)
            spin_briefly();
    }
    return (void *)(thread_cpu_ns() - start_ns);
}

static double on_new_thread(void *marks_frames) {
    pthread_t thread;
    void *cpu_ns;
    pthread_create(&thread, NULL, time_work, marks_frames);
    pthread_join(thread, &cpu_ns);
    return (double)(int64_t)cpu_ns;
}

int main(void) {
    double ratios[ROUNDS / 4];
    for (int round = 0; round < ROUNDS / 4; round++)
        ratios[round] = on_new_thread(ratios) / on_new_thread(NULL);
    printf("{\"fast_sampling\": %f, ", median(ratios, ROUNDS / 4) - 1);
    printf("\"scope_ns\": %f, ", time_marks(mark_scopes));
    printf("\"frame_ns\": %f}\n", time_marks(mark_frames));
    return 0;
}

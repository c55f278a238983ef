/* Usage: hook_cost FLOOR_SHIM WORK THREADS [LIVE_GIB]
 * Prints, as JSON, the nanoseconds that one turn of a loop takes straight into libc, through the
 * do-nothing shim, and through whatever is preloaded. The three alternate in one process, because
 * the same loop varies widely between processes. */
#include "tests/bench/deep_stack.h"
#include "tests/bench/median.h"
#include "tests/stress/cues.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <string.h>

enum { ROUNDS = 41, MOST_THREADS = 2, HELD_NS = 5000, SCATTERED_BLOCKS = 4096 };
enum side { DIRECT, FLOOR, HOOKED, SIDE_COUNT };

struct calls {
    void *(*allocate)(size_t);
    void (*release)(void *);
    int (*lock)(pthread_mutex_t *), (*unlock)(pthread_mutex_t *);
};

typedef void loop_function(struct calls calls, long turns);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* A copy of each loop for each side, so that none spoils another's branch prediction. */
#define LOOP(name, turn)                                                                 \
    static inline __attribute__((always_inline)) void name(struct calls calls, long i) { \
        (void)i;                                                                         \
        turn;                                                                            \
    }                                                                                    \
    COPY(name, direct) COPY(name, floor) COPY(name, hooked)
#define COPY(name, side)                                                                     \
    DISTINCT                                                                                 \
    __attribute__((aligned(64))) static void name##_##side(struct calls calls, long turns) { \
        for (long i = 0; i < turns; i++)                                                     \
            name(calls, i);                                                                  \
    }
#define SIDES(name) \
    { name##_direct, name##_floor, name##_hooked }

static inline __attribute__((always_inline)) void replace_block(struct calls calls, long turn) {
    static void *blocks[SCATTERED_BLOCKS];
    void **block = &blocks[turn * 2654435761 / 64 % SCATTERED_BLOCKS];
    calls.release(*block);
    *block = calls.allocate(64);
}

static inline void hold(void) {
    for (int64_t until_ns = wall_ns() + HELD_NS; wall_ns() < until_ns;)
        continue;
}

LOOP(allocate, calls.release(calls.allocate(64)))
LOOP(scatter, replace_block(calls, i))
LOOP(lock, (calls.lock(&mutex), calls.unlock(&mutex)))
LOOP(fight, (calls.lock(&mutex), hold(), calls.unlock(&mutex)))

static const struct work {
    const char *name;
    loop_function *loops[SIDE_COUNT];
    long turns;
} works[] = {
    {"malloc", SIDES(allocate), 200000},
    {"scatter", SIDES(scatter), 200000},
    {"lock", SIDES(lock), 200000},
    {"fight", SIDES(fight), 1000},
};

static const struct work *work = works;
static struct calls sides[SIDE_COUNT];
static pthread_barrier_t barrier;
static double turn_ns[SIDE_COUNT][ROUNDS];

static struct calls calls_from(void *library) {
    return (struct calls){dlsym(library, "malloc"), dlsym(library, "free"),
                          dlsym(library, "pthread_mutex_lock"),
                          dlsym(library, "pthread_mutex_unlock")};
}

static void allocate_in_bulk(void) {
    for (int i = 0; i < 20000; i++)
        allocate_and_free(100000);
}

static void take_turns(void *is_timekeeper) {
    /* A window's first burst of CPU samples, and the ring's page faults, are paid only once. */
    allocate_in_bulk();
    spin_for(150 * MILLISECOND);
    for (int step = 0; step < ROUNDS * SIDE_COUNT; step++) {
        int round = step / SIDE_COUNT, side = (step + round) % SIDE_COUNT;
        pthread_barrier_wait(&barrier);
        int64_t start_ns = wall_ns();
        work->loops[side](sides[side], work->turns);
        if (work->loops[DIRECT] == fight_direct) /* It is over when both have had all turns. */
            pthread_barrier_wait(&barrier);
        if (is_timekeeper)
            turn_ns[side][round] = (double)(wall_ns() - start_ns) / (double)work->turns;
    }
}

static void *run_deep(void *is_timekeeper) {
    call_deep(take_turns, is_timekeeper);
    return NULL;
}

/* The sizes are odd so that the blocks lie anywhere, as small ones would. Only their first pages
 * are touched. */
static void fill_heap(long gibibytes) {
    static void *volatile block;
    for (long bytes = 0, size; bytes < gibibytes << 30; bytes += size) {
        size = 100000 + random() % 20000;
        block = malloc(size);
        require(block, "malloc");
    }
}

static double median_difference(enum side side, enum side from) {
    double differences[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        differences[round] = turn_ns[side][round] - turn_ns[from][round];
    return median(differences, ROUNDS);
}

int main(int count, char **arguments) {
    require(count >= 4, "usage");
    while (strcmp(work->name, arguments[2]) != 0)
        require(++work < works + sizeof works / sizeof *works, "naming the work");
    long thread_count = strtol(arguments[3], NULL, 10);
    require(thread_count >= 1 && thread_count <= MOST_THREADS, "counting the threads");
    void *floor = dlopen(arguments[1], RTLD_NOW);
    require(floor, "dlopen");
    sides[DIRECT] = calls_from(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD));
    sides[FLOOR] = calls_from(floor);
    sides[HOOKED] = calls_from(RTLD_DEFAULT);
    fill_heap(count > 4 ? strtol(arguments[4], NULL, 10) : 0);

    /* Not on the main thread: glibc leaves out the atomic instructions while there is only one. */
    pthread_t threads[MOST_THREADS];
    pthread_barrier_init(&barrier, NULL, thread_count);
    for (long i = 0; i < thread_count; i++)
        require(!pthread_create(&threads[i], NULL, run_deep, i ? NULL : threads), "a thread");
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);

    double floor_ns = median_difference(FLOOR, DIRECT), over_ns = median_difference(HOOKED, FLOOR);
    double hooked_ns = median_difference(HOOKED, DIRECT);
    printf("{\"plain\": %f, \"floor\": %f, \"hooked\": %f, \"over_floor\": %f}\n",
           median(turn_ns[DIRECT], ROUNDS), floor_ns, hooked_ns, over_ns);
    return 0;
}

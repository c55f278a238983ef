/* Usage: calls SCENARIO [ARGUMENT]
 * Calls functions in all the ways that `scope` must follow, and knows nothing of libprof. */
#include "tests/hosts/host.h"
#include "tests/programs/clocks.h"

#include <cerrno>
#include <cinttypes>
#include <csetjmp>
#include <csignal>
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace shop {

struct Till {
    int64_t entered_ns, leaving_ns;
    DISTINCT void serve(int milliseconds);
};

void Till::serve(int milliseconds) {
    entered_ns = wall_ns();
    spin_for(MILLISECOND);
    struct timespec pause = {0, milliseconds * MILLISECOND};
    CHECK(!nanosleep(&pause, nullptr));
    leaving_ns = wall_ns();
}

} // namespace shop

/* Prints a line: who called, and the least and the most that the call can have taken. */
static inline __attribute__((always_inline)) void serve_from_here(int milliseconds) {
    shop::Till till;
    int64_t before_ns = wall_ns();
    till.serve(milliseconds);
    int64_t after_ns = wall_ns();
    dprintf(STDOUT_FILENO, "%d %" PRId64 " %" PRId64 "\n", gettid(),
            till.leaving_ns - till.entered_ns, after_ns - before_ns);
}

DISTINCT static void *serve_many(void *) {
    for (volatile int i = 0; i < 20; i = i + 1)
        serve_from_here(i % 4);
    return nullptr;
}

static void run_in_thread(void *(*routine)(void *)) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, nullptr, routine, nullptr) && !pthread_join(thread, nullptr));
}

static void everywhere(const char *) {
    /* More call sites than there are debug registers. */
    serve_from_here(1);
    serve_from_here(2);
    serve_from_here(3);
    serve_from_here(4);
    serve_from_here(5);
    serve_many(nullptr);
    run_in_thread(serve_many);
    pid_t child = fork();
    serve_many(nullptr);
    int status = 0;
    if (child)
        CHECK(waitpid(child, &status, 0) == child && !status);
}

static volatile sig_atomic_t signals_caught;

static void with_own_handler(const char *) {
    serve_many(nullptr);
    signal(SIGURG, [](int) { signals_caught = signals_caught + 1; });
    serve_many(nullptr);
    run_in_thread(serve_many);
    CHECK(!signals_caught && !raise(SIGURG) && signals_caught == 1);
}

static jmp_buf way_out;
static void *volatile kept;

enum Exit { BY_RETURN, BY_LONGJMP, BY_THROW, BY_THREAD_EXIT };

DISTINCT static void descend(int depth, Exit exit) {
    if (depth)
        descend(depth - 1, exit);
    else if (exit == BY_LONGJMP)
        longjmp(way_out, 1);
    else if (exit == BY_THROW)
        throw exit;
    else if (exit == BY_THREAD_EXIT)
        pthread_exit(nullptr);
    else
        kept = malloc(1111);
}

DISTINCT static void carry_on(void) {
    kept = malloc(2222);
}

/* 24 calls, three deep. */
static void escapes(const char *) {
    descend(2, BY_RETURN);
    for (volatile int i = 0; i < 3; i = i + 1)
        if (!setjmp(way_out))
            descend(2, BY_LONGJMP);
    carry_on();
    for (volatile int i = 0; i < 3; i = i + 1) {
        try {
            descend(2, BY_THROW);
        } catch (Exit) {
            carry_on();
        }
    }
    run_in_thread([](void *) -> void * {
        descend(2, BY_THREAD_EXIT);
        return nullptr;
    });
}

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static void *wait_at_gate(void *) {
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return nullptr;
}

DISTINCT static void do_every_kind(void) {
    kept = malloc(3333);
    spin_for(50 * MILLISECOND);
    pthread_t thread;
    pthread_mutex_lock(&gate);
    CHECK(!pthread_create(&thread, nullptr, wait_at_gate, nullptr));
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_RELAXED) < 2)
        sleep_ms(1);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec += 200 * MILLISECOND) / (1000 * MILLISECOND);
    deadline.tv_nsec %= 1000 * MILLISECOND;
    CHECK(pthread_timedjoin_np(thread, nullptr, &deadline) == ETIMEDOUT);
    pthread_mutex_unlock(&gate);
    pthread_join(thread, nullptr);
}

DISTINCT static void step(bool is_last) {
    if (is_last)
        do_every_kind();
}

DISTINCT static void outside(void) {
    spin_for(50 * MILLISECOND);
}

DISTINCT static void run_steps(long count) {
    for (volatile long left = count; left; left = left - 1)
        step(left == 1);
}

/* A negative count's steps are taken with signals blocked, where no hook sees that. */
static void steps(const char *argument) {
    long count = strtol(argument, nullptr, 10);
    uint64_t all = ~UINT64_C(0), before;
    if (count < 0) {
        CHECK(!syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all));
        for (volatile long left = -count; left; left = left - 1)
            step(false);
        CHECK(!syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof all));
    }
    run_steps(count < 0 ? 1 : count);
    outside();
}

/* Ten calls in each of three loads, after a line of input. */
static void plugin(const char *path) {
    puts("ready");
    fflush(stdout);
    getchar();
    for (int load = 0; load < 3; load++) {
        void *library = dlopen(path, RTLD_NOW);
        CHECK(library);
        auto draw = reinterpret_cast<void (*)()>(dlsym(library, "level_draw"));
        for (volatile int i = 0; i < 10; i = i + 1)
            draw();
        CHECK(!dlclose(library));
    }
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(const char *argument);
    } scenarios[] = {{"everywhere", everywhere},
                     {"with_own_handler", with_own_handler},
                     {"escapes", escapes},
                     {"steps", steps},
                     {"plugin", plugin}};
    for (const auto &scenario : scenarios) {
        if (count > 1 && !strcmp(arguments[1], scenario.name)) {
            scenario.run(arguments[2]);
            return 0;
        }
    }
    return 2;
}

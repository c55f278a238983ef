/* Keeps memory, and allocates only when told to. It reads orders, one a line, and answers each with
 * a number:
 *
 *     ping                  its pid
 *     keep COUNT            allocates and fills blocks; the bytes that it now holds
 *     thin                  frees all but every 64th, which pin the rest in the heap; the same
 *     allocate              one malloc and free
 *     handle                the same, in a signal handler
 *     busy, poll, epoll     until the next order comes, goes round allocating or in that call
 *     tick                  the same as epoll, with a timer whose handler allocates
 *     idle                  starts a thread that does nothing, so that malloc takes its locks
 *     threads COUNT         starts threads that allocate for ever
 *     background            has jemalloc start its thread, for which libc allocates
 *     forbid madvise|open   installs a filter that kills for that call
 *     fork, _Fork           the child takes over until `exit`; its pid
 *     exit
 */
#include "tests/hosts/filters.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>

enum { BLOCK_BYTES = 32768, MOST_BLOCKS = 8192, PIN_EVERY = 64 };

static void *blocks[MOST_BLOCKS];
static long block_count, held_bytes;

// NOLINTBEGIN(bugprone-signal-handler): what is being tested
static void allocate(int unused) {
    (void)unused;
    errno = EDOM;
    void *volatile block = malloc(1);
    CHECK(errno == EDOM);
    free(block);
}

static void allocate_from_arena(int unused) {
    (void)unused;
    void *volatile block = malloc(BLOCK_BYTES);
    free(block);
}
// NOLINTEND(bugprone-signal-handler)

static void *allocate_for_ever(void *unused) {
    for (size_t size = 1;; size = size * 7 % 100003) {
        void *volatile block = malloc(size);
        free(block);
        usleep(100);
    }
    return unused;
}

static void *idle(void *unused) {
    for (;;)
        pause();
    return unused;
}

static long keep(long count) {
    for (; count > 0 && block_count < MOST_BLOCKS; count--, held_bytes += BLOCK_BYTES)
        blocks[block_count++] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
    return held_bytes;
}

static long thin(void) {
    for (long i = 0; i < block_count; i++) {
        if ((block_count - 1 - i) % PIN_EVERY) {
            free(blocks[i]);
            held_bytes -= BLOCK_BYTES;
        }
    }
    block_count = 0;
    return held_bytes;
}

static void forbid(const char *call) {
    struct sock_filter no_madvise[] = {LOAD_CALL, ON(madvise, KILL_PROCESS), OTHERWISE(ALLOW)};
    struct sock_filter no_open[] = {LOAD_CALL, ON(openat, KILL_PROCESS), OTHERWISE(ALLOW)};
    if (!strcmp(call, "madvise"))
        INSTALL(no_madvise, 0);
    else
        INSTALL(no_open, 0);
}

static void start_background_thread(void) {
    int (*mallctl)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    CHECK(!mallctl("background_thread", NULL, NULL, &(bool){true}, sizeof(bool)));
}

static long obey(const char *order, const char *argument) {
    long count = strtol(argument, NULL, 10);
    if (!strcmp(order, "keep"))
        return keep(count);
    if (!strcmp(order, "thin"))
        return thin();
    if (!strcmp(order, "allocate"))
        allocate(0);
    if (!strcmp(order, "handle"))
        raise(SIGUSR1);
    for (pthread_t thread; !strcmp(order, "threads") && count-- > 0;)
        CHECK(!pthread_create(&thread, NULL, allocate_for_ever, NULL));
    if (!strcmp(order, "idle"))
        CHECK(!pthread_create(&(pthread_t){0}, NULL, idle, NULL));
    if (!strcmp(order, "background"))
        start_background_thread();
    if (!strcmp(order, "forbid"))
        forbid(argument);
    if ((!strcmp(order, "fork") && fork()) || (!strcmp(order, "_Fork") && _Fork()))
        wait(NULL);
    if (!strcmp(order, "exit"))
        exit(0);
    return getpid();
}

static void tick(int epoll) {
    const struct timespec period = {0, 1000000};
    struct sigevent to_self = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR2};
    to_self._sigev_un._tid = gettid();
    timer_t timer;
    signal(SIGUSR2, allocate_from_arena);
    CHECK(!timer_create(CLOCK_MONOTONIC, &to_self, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL));
    for (struct epoll_event event; epoll_wait(epoll, &event, 1, -1) <= 0;)
        continue;
    CHECK(!timer_delete(timer));
}

static void await_order(const char *last_order, int epoll) {
    if (!strcmp(last_order, "tick"))
        tick(epoll);
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    struct epoll_event event;
    while (!strcmp(last_order, "epoll") && !epoll_wait(epoll, &event, 1, 2))
        continue;
    bool is_busy = !strcmp(last_order, "busy");
    while ((is_busy || !strcmp(last_order, "poll")) && !poll(&input, 1, 2))
        if (is_busy)
            allocate(0);
}

int main(void) {
    signal(SIGUSR1, allocate);
    int epoll = epoll_create1(0);
    CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN}));
    char line[256];
    alarm(120); /* So that no test waits for ever. */
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line;
        const char *order = strsep(&rest, " \n"), *argument = strsep(&rest, "\n");
        printf("%ld\n", obey(order, argument ? argument : ""));
        fflush(stdout);
        await_order(order, epoll);
    }
    return 0;
}

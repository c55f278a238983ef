/* Each thread computes and blocks in turn, in a way of its own, and prints how long it spent in
 * either. It also counts every call that ends early. Built with and without frame pointers. */
#include "tests/programs/clocks.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { ROUNDS = 4, BLOCK_MS = 300, COMPUTE_MS = 15 };

static const struct timespec block_time = {0, BLOCK_MS *MILLISECOND};
static atomic_int early_returns;

static void check(bool is_as_expected) {
    early_returns += !is_as_expected;
}

static int timer_that_ends_soon(void) {
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = block_time}, NULL);
    return timer;
}

static struct timespec deadline(void) {
    int64_t ns = read_clock(CLOCK_REALTIME) + block_time.tv_nsec;
    return (struct timespec){ns / (1000 * MILLISECOND), ns % (1000 * MILLISECOND)};
}

DISTINCT static void in_nanosleep(void) {
    check(nanosleep(&block_time, NULL) == 0);
}

DISTINCT static void in_usleep(void) {
    check(usleep(BLOCK_MS * 1000) == 0);
}

DISTINCT static void in_read(void) {
    int timer = timer_that_ends_soon();
    uint64_t count;
    check(read(timer, &count, sizeof count) == sizeof count);
    close(timer);
}

DISTINCT static void in_stdio(void) {
    FILE *timer = fdopen(timer_that_ends_soon(), "r");
    check(getc(timer) != EOF);
    fclose(timer);
}

DISTINCT static void in_recv(void) {
    int ends[2];
    char byte;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, BLOCK_MS * 1000L},
               sizeof(struct timeval));
    check(recv(ends[0], &byte, 1, 0) < 0 && errno == EAGAIN);
    close(ends[0]);
    close(ends[1]);
}

DISTINCT static void in_poll(void) {
    check(poll(NULL, 0, BLOCK_MS) == 0);
}

DISTINCT static void in_epoll(void) {
    int epoll = epoll_create1(0);
    struct epoll_event event;
    check(epoll_wait(epoll, &event, 1, BLOCK_MS) == 0);
    close(epoll);
}

static pthread_mutex_t never_free = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static void in_mutex(void) {
    const struct timespec until = deadline();
    check(pthread_mutex_timedlock(&never_free, &until) == ETIMEDOUT);
}

DISTINCT static void in_condition(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    const struct timespec until = deadline();
    pthread_mutex_lock(&mutex);
    check(pthread_cond_timedwait(&condition, &mutex, &until) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
}

DISTINCT static void in_syscall(void) {
    int word = 0;
    check(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &block_time) < 0 && errno == ETIMEDOUT);
}

DISTINCT static void in_raw_call(void) {
    long result = SYS_nanosleep;
    __asm__ volatile("syscall" : "+a"(result) : "D"(&block_time), "S"(0L) : "rcx", "r11", "memory");
    check(result == 0);
}

/* A frame of varying size needs the frame pointer, however the program is built. */
DISTINCT static void in_big_frame(void) {
    volatile char *room = alloca(5000 + wall_ns() % 5000);
    room[0] = 0;
    check(poll(NULL, 0, BLOCK_MS) == room[0]);
}

static void sleep_in_handler(int number) {
    (void)number;
    check(poll(NULL, 0, BLOCK_MS) == 0);
}

DISTINCT static void in_handler(void) {
    raise(SIGUSR1);
}

DISTINCT static void compute(void) {
    spin_for(COMPUTE_MS * MILLISECOND);
}

static struct way {
    const char *name;
    void (*block)(void);
    int64_t blocked_ns, call_ns, life_ns;
    pthread_t thread;
} ways[] = {
#define WAY(function) \
    { .name = #function, .block = (function) }
    WAY(in_nanosleep), WAY(in_usleep),    WAY(in_read),    WAY(in_stdio),     WAY(in_recv),
    WAY(in_poll),      WAY(in_epoll),     WAY(in_mutex),   WAY(in_condition), WAY(in_syscall),
    WAY(in_raw_call),  WAY(in_big_frame), WAY(in_handler),
};

/* On a CPU, or waiting for one. */
static int64_t unblocked_ns(void) {
    char line[128] = "", *rest = line;
    FILE *clocks = fopen("/proc/thread-self/schedstat", "r");
    if (clocks && fgets(line, sizeof line, clocks))
        strtoll(line, &rest, 10);
    if (clocks)
        fclose(clocks);
    return thread_cpu_ns() + strtoll(rest, NULL, 10);
}

DISTINCT static void *go_own_way(void *argument) {
    struct way *way = argument;
    int64_t born_ns = wall_ns();
    pthread_setname_np(pthread_self(), way->name);
    for (int round = 0; round < ROUNDS; round++) {
        compute();
        int64_t start_ns = wall_ns(), before_ns = unblocked_ns();
        way->block();
        way->blocked_ns += before_ns - unblocked_ns() + wall_ns() - start_ns;
        way->call_ns += wall_ns() - start_ns;
        check(wall_ns() - start_ns >= (BLOCK_MS - 10) * MILLISECOND);
    }
    way->life_ns = wall_ns() - born_ns;
    return NULL;
}

int main(void) {
    const struct way *end = ways + sizeof ways / sizeof *ways;
    signal(SIGUSR1, sleep_in_handler);
    pthread_mutex_lock(&never_free);
    for (struct way *way = ways; way < end; way++)
        pthread_create(&way->thread, NULL, go_own_way, way);
    puts("{\"ways\": {");
    for (struct way *way = ways; way < end; way++) {
        pthread_join(way->thread, NULL);
        printf("%s\"%s\": {\"blocked_ns\": %ld, \"call_ns\": %ld, \"life_ns\": %ld}\n",
               way == ways ? "" : ",", way->name, way->blocked_ns, way->call_ns, way->life_ns);
    }
    printf("}, \"early_returns\": %d}\n", early_returns);
    return 0;
}

/* A server that works only when told to, so that a test knows what happened when. It reads orders,
 * one a line, and answers each with a line when it is done:
 *
 *     ping                  answers with its pid
 *     spin a|b|c MS         uses CPU in spin_a, spin_b or spin_c; answers with the nanoseconds
 *     stall a MS            the same in `stall`, where no signal arrives
 *     call a MS             the same in `call_kernel`, nearly all of it in system calls
 *     keep a|b COUNT SIZE   allocates in keep_a or keep_b
 *     release               frees all that was kept
 *     contend a|b MS        holds `gate` in hold_a or hold_b while a thread waits; answers with the
 *                           nanoseconds that it waited
 *     take, give            the same, in two halves
 *     name TEXT             renames the thread
 *     fork                  the child takes over, until `exit`
 *     exit
 */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_KEPT = 100000 };

static void *kept[MOST_KEPT];
static size_t kept_count;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_t waiter;

DISTINCT static int64_t spin_a(int64_t ns) {
    return spin_for(ns);
}

DISTINCT static int64_t spin_b(int64_t ns) {
    return spin_for(ns);
}

DISTINCT static int64_t spin_c(int64_t ns) {
    return spin_for(ns);
}

/* To a profiler this is like a hypervisor that takes the CPU and does not tell the guest. */
DISTINCT static int64_t stall(int64_t ns) {
    uint64_t all = UINT64_MAX, before;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    int64_t used_ns = spin_for(ns);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return used_ns;
}

DISTINCT static int64_t call_kernel(int64_t ns) {
    int64_t start_ns = thread_cpu_ns(), used_ns;
    while ((used_ns = thread_cpu_ns() - start_ns) < ns)
        getrandom((char[4096]){0}, 4096, 0);
    return used_ns;
}

DISTINCT static void keep_a(size_t size) {
    kept[kept_count++] = malloc(size);
}

DISTINCT static void keep_b(size_t size) {
    kept[kept_count++] = malloc(size);
}

static void *wait_at_gate(void *unused) {
    (void)unused;
    int64_t start_ns = wall_ns();
    pthread_mutex_lock(&gate);
    int64_t waited_ns = wall_ns() - start_ns;
    pthread_mutex_unlock(&gate);
    return (void *)waited_ns;
}

static void take_gate(void) {
    pthread_mutex_lock(&gate);
    pthread_create(&waiter, NULL, wait_at_gate, NULL);
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_RELAXED) < 2)
        sleep_ms(1);
}

DISTINCT static void hold_a(int64_t ms) {
    sleep_ms(ms);
    pthread_mutex_unlock(&gate);
}

DISTINCT static void hold_b(int64_t ms) {
    sleep_ms(ms);
    pthread_mutex_unlock(&gate);
}

static int64_t give_gate(char which, int64_t ms) {
    (which == 'b' ? hold_b : hold_a)(ms);
    void *waited_ns;
    pthread_join(waiter, &waited_ns);
    return (int64_t)waited_ns;
}

static int64_t run_child(void) {
    pid_t child = fork();
    if (child > 0)
        waitpid(child, NULL, 0);
    return getpid();
}

static int64_t obey(char *line) {
    const char *order = strsep(&line, " ");
    char which = line ? *line : '\0', *rest = which ? line + 1 : "";
    int64_t first = strtol(rest, &rest, 10), second = strtol(rest, NULL, 10);
    if (!strcmp(order, "spin"))
        return (which == 'a' ? spin_a : which == 'b' ? spin_b : spin_c)(first * MILLISECOND);
    if (!strcmp(order, "stall"))
        return stall(first * MILLISECOND);
    if (!strcmp(order, "call"))
        return call_kernel(first * MILLISECOND);
    if (!strcmp(order, "contend") || !strcmp(order, "take"))
        take_gate();
    if (!strcmp(order, "contend") || !strcmp(order, "give"))
        return give_gate(which, first);
    while (!strcmp(order, "keep") && first-- > 0 && kept_count < MOST_KEPT)
        (which == 'a' ? keep_a : keep_b)(second);
    while (!strcmp(order, "release") && kept_count)
        free(kept[--kept_count]);
    if (!strcmp(order, "name") && line)
        pthread_setname_np(pthread_self(), line);
    if (!strcmp(order, "exit"))
        exit(0);
    return strcmp(order, "fork") ? getpid() : run_child();
}

int main(void) {
    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        printf("%ld\n", obey(line));
        fflush(stdout);
    }
    return 0;
}

/* Usage: marked SCENE [ARGUMENT...]
 * Uses libprof.h in one of the ways below, and prints what it has measured, as JSON. */
#include "preload/include/libprof.h"
#include "tests/programs/clocks.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile block;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static int64_t shared_work(int64_t ns) {
    return spin_for(ns);
}

DISTINCT static int64_t other_work(int64_t ns) {
    return spin_for(ns);
}

static pthread_t start(void *(*routine)(void *), uint64_t argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, routine, (void *)argument);
    return thread;
}

static int64_t join(pthread_t thread) {
    void *result;
    pthread_join(thread, &result);
    return (int64_t)result;
}

static _Atomic int64_t cheap_ns, costly_ns;

/* In an order that no timer can keep step with. */
static void *serve_both(void *seed) {
    unsigned state = (unsigned)(uintptr_t)seed;
    for (int i = 0; i < 500; i++) {
        bool is_costly = rand_r(&state) % 4 == 0;
        uint64_t scope = prof_scope_begin(is_costly ? "costly" : "cheap", 0);
        *(is_costly ? &costly_ns : &cheap_ns) += shared_work(is_costly ? 4 * MILLISECOND : 800000);
        prof_scope_end(scope);
    }
    return NULL;
}

static void two_kinds(void) {
    pthread_t threads[] = {start(serve_both, 1), start(serve_both, 2)};
    join(threads[0]);
    join(threads[1]);
    printf("{\"cheap\": %ld, \"costly\": %ld}\n", cheap_ns, costly_ns);
}

static void *wait_at_gate(void *scope) {
    prof_scope_attach((uint64_t)scope);
    int64_t start_ns = wall_ns();
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return (void *)(wall_ns() - start_ns);
}

DISTINCT static void hold_gate(void) {
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_RELAXED) < 2)
        sleep_ms(1);
    sleep_ms(300);
    pthread_mutex_unlock(&gate);
}

DISTINCT static void keep(size_t size) {
    block = malloc(size);
}

static void every_kind(void) {
    prof_frame();
    uint64_t outer = prof_scope_begin("outer", 0);
    prof_label("tenant", "blue");
    prof_label("gone", "soon");
    prof_label("gone", NULL);
    uint64_t middle = prof_scope_begin("middle", 0), inner = prof_scope_begin("inner", 0);
    int64_t start_ns = wall_ns();
    shared_work(100 * MILLISECOND);
    keep(1111);
    pthread_mutex_lock(&gate);
    pthread_t waiter = start(wait_at_gate, outer);
    hold_gate();
    int64_t inner_ns = wall_ns() - start_ns;
    prof_scope_end(inner);
    prof_scope_end(middle);
    keep(2222);
    int64_t waited_ns = join(waiter);
    prof_scope_end(outer);
    prof_frame();
    keep(3333);
    printf("{\"outer\": %lu, \"middle\": %lu, \"inner\": %lu, \"inner_ns\": %ld, \"waited_ns\": "
           "%ld}\n",
           outer, middle, inner, inner_ns, waited_ns);
}

/* Request n allocates n bytes at each of its turns. */
static void event_loop(void) {
    enum { REQUESTS = 20000, TURNS = 3 };
    static uint64_t scopes[REQUESTS];
    for (int turn = 0; turn < TURNS; turn++) {
        for (int i = 0; i < REQUESTS; i++) {
            prof_scope_attach(scopes[i]);
            if (!turn)
                scopes[i] = prof_scope_begin(i % 2 ? "odd" : "even", 0);
            keep(i % 2 ? 1 : 2);
            if (turn == TURNS - 1)
                prof_scope_end(scopes[i]);
            if (i % 1000 == 0)
                prof_command("status", NULL, 0); /* Lets the collector catch up. */
        }
    }
    keep(7);
    printf("{\"requests\": %d, \"turns\": %d}\n", REQUESTS, TURNS);
}

static atomic_bool is_done;

static void *disturb(void *unused) {
    while (!is_done) {
        other_work(MILLISECOND);
        free(block = malloc(100000));
    }
    return unused;
}

static void *help(void *scope) {
    prof_scope_attach((uint64_t)scope);
    return (void *)shared_work(5 * MILLISECOND);
}

DISTINCT static void nap(void) {
    sleep_ms(100);
}

DISTINCT static void *stranger(void *unused) {
    sleep_ms(30);
    return unused;
}

static void saved(void) {
    pthread_t other = start(disturb, 0);
    other_work(25 * MILLISECOND);
    uint64_t outer = prof_scope_begin("slow/one", PROF_SAVE),
             inner = prof_scope_begin("part", PROF_SAVE);
    int64_t inner_ns = shared_work(5 * MILLISECOND);
    prof_scope_end(inner);
    keep(4444);
    void *kept = block = malloc(5555);
    int64_t start_ns = wall_ns();
    nap();
    int64_t nap_ns = wall_ns() - start_ns, outer_ns = inner_ns + shared_work(20 * MILLISECOND);
    outer_ns += join(start(help, outer));
    prof_scope_attach(0);
    join(start(stranger, 0)); /* It follows a thread that has ended inside the scope. */
    prof_scope_end(outer);
    free(kept);
    other_work(25 * MILLISECOND);
    is_done = true;
    join(other);
    printf("{\"inner_ns\": %ld, \"outer_ns\": %ld, \"nap_ns\": %ld}\n", inner_ns, outer_ns, nap_ns);
}

static void *leave_in_scope(void *unused) {
    prof_scope_begin("left behind", 0);
    prof_scope_begin("left and saved", PROF_SAVE);
    pthread_exit(unused);
}

static void *end_for_another(void *scope) {
    prof_scope_end((uint64_t)scope);
    return NULL;
}

static void misuse(void) {
    static char huge[1 << 20];
    memset(huge, 'x', sizeof huge - 1);
    errno = EDOM;
    uint64_t ids[] = {prof_scope_begin(NULL, 0),
                      prof_scope_begin(huge, ~PROF_SAVE),
                      prof_scope_begin("a\"\n\x1b\xff<b>", 0),
                      0,
                      UINT64_MAX,
                      123456};
    prof_label(NULL, NULL);
    prof_label(huge, huge);
    prof_label("pid", "mine");
    for (size_t i = 0; i < 2 * sizeof ids / sizeof *ids; i++)
        prof_scope_end(ids[i / 2]);
    bool kept_errno = errno == EDOM;
    prof_scope_attach(ids[0]);
    prof_label("stale", "scope");
    keep(1);
    prof_scope_attach(UINT64_MAX);
    keep(2);
    join(start(leave_in_scope, 0));
    uint64_t outer = prof_scope_begin("outer", 0);
    join(start(end_for_another, prof_scope_begin("handed over", 0)));
    keep(40);
    if (fork() == 0) {
        prof_scope_end(outer);
        _exit(0);
    }
    wait(NULL);
    for (int depth = 0; depth < 1000; depth++)
        prof_scope_begin("deep", 0);
    keep(300);
    printf("{\"kept_errno\": %d}\n", kept_errno);
}

/* The cue on stdin lets a test look at the collector between the batches. */
static void many(long batches) {
    for (long batch = 0; batch < batches; batch++) {
        for (int i = 0; i < 250000; i++) {
            uint64_t scope = prof_scope_begin("request", 0);
            free(block = malloc(100));
            if (i == 1234)
                sleep_ms(200);
            prof_scope_end(scope);
            if (i % 1000 == 0)
                prof_command("status", NULL, 0);
        }
        puts("{}");
        fflush(stdout);
        while (getchar() > '\n')
            continue;
    }
}

/* getpgrp stands out in a trace of system calls. */
static void between_signposts(void) {
    prof_scope_end(prof_scope_begin("first", 0));
    prof_frame();
    getpgrp();
    for (int i = 0; i < 1000; i++) {
        prof_frame();
        prof_scope_end(prof_scope_begin("later", 0));
    }
    getpgrp();
}

static void give_commands(char **lines) {
    for (char reply[4096]; *lines; lines++) {
        int result = prof_command(*lines, reply, sizeof reply);
        printf("%d %s\n", result, reply);
        fflush(stdout);
        if (!strcmp(*lines, "# pause"))
            getchar();
        shared_work(20 * MILLISECOND);
    }
    char small[5] = "????";
    printf("%d %d", prof_command(NULL, NULL, 9), prof_command("bogus", small, sizeof small - 1));
    printf(" %s\n", small);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"two_kinds", two_kinds},   {"every_kind", every_kind},
                  {"event_loop", event_loop}, {"saved", saved},
                  {"misuse", misuse},         {"signposts", between_signposts}};
    for (size_t i = 0; count > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(arguments[1], scenes[i].name))
            scenes[i].play();
    if (count > 2 && !strcmp(arguments[1], "many"))
        many(strtol(arguments[2], NULL, 10));
    if (count > 1 && !strcmp(arguments[1], "commands"))
        give_commands(arguments + 2);
    return 0;
}

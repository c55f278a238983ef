/* A server runs coroutines made with makecontext, and resumes them on whichever thread is free.
 * Their stacks are not the thread's, and have no root. */
#include "host.h"

#include <ucontext.h>

enum { COROUTINES = 8, STACK_BYTES = 32768 };
static ucontext_t scheduler, coroutines[COROUTINES];
static char stacks[COROUTINES][STACK_BYTES];
static int turns[COROUTINES];

static void serve(int index) {
    for (int turn = 0;; turn++) {
        CHECK(turns[index]++ == turn);
        churn();
        CHECK(!swapcontext(&coroutines[index], &scheduler));
    }
}

static void *schedule(void *unused) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
        for (int i = 0; i < COROUTINES; i++)
            CHECK(!swapcontext(&scheduler, &coroutines[i]));
    return NULL;
}

static void create(int index) {
    CHECK(!getcontext(&coroutines[index]));
    coroutines[index].uc_stack = (stack_t){.ss_sp = stacks[index], .ss_size = STACK_BYTES};
    makecontext(&coroutines[index], (void (*)(void))serve, 1, index);
}

int main(void) {
    memset(stacks, 0xa5, sizeof stacks);
    for (int i = 0; i < COROUTINES; i++)
        create(i);
    while (!has_used_ms(500)) {
        schedule(NULL);
        join_thread(start_thread(schedule, NULL));
    }
    puts("ok");
    return 0;
}

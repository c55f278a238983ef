/* Allocates under stacks that repeat, or very nearly do. The first argument names the scene. */
#include "tests/stress/cues.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { THREADS = 80, STACK_BYTES = 1 << 18 };

/* A block's size says who asked for it, so that no two mistakes can cancel out. */
static size_t left_size = 16, right_size = 24;
static int depth = 3;
static char **arguments;

DISTINCT static void leaf(size_t size) {
    void *volatile block = malloc(size);
    free(block);
}

DISTINCT static void descend(int levels, size_t size) {
    if (levels > 1)
        descend(levels - 1, size);
    else
        leaf(size);
}

/* Their frames are of one size, so that their stacks differ in one word. */
DISTINCT static void left(void) {
    descend(depth, left_size);
}

DISTINCT static void right(void) {
    descend(depth, right_size);
}

DISTINCT static void call(void (*side)(void), int times) {
    while (times--)
        side();
}

/* 1,275 calls of each side, in runs of every length up to 50. */
DISTINCT static void *alternate(void *unused) {
    for (int run = 2; run < 102; run++)
        call(run % 2 ? left : right, run / 2);
    return unused;
}

static void in_turns(void) {
    depth = (int)strtol(arguments[0], NULL, 10);
    alternate(NULL);
}

/* The leaf is at one address whoever calls, and the deeper caller's frames stay intact. */
DISTINCT static void stretch(char *down_to, size_t size) {
    char *volatile room = alloca((char *)__builtin_frame_address(0) - down_to);
    (void)room;
    leaf(size);
}

DISTINCT static void from_below(char *down_to, size_t size) {
    char *volatile room = alloca(size * 64);
    (void)room;
    stretch(down_to, size);
}

static void under_alloca(void) {
    char *down_to = (char *)__builtin_frame_address(0) - 8192;
    void (*const callees[])(char *, size_t) = {stretch, from_below};
    const size_t sizes[] = {left_size, right_size};
    for (volatile int round = 0; round < 200; round++) /* All from one call site. */
        callees[round % 2](down_to, sizes[round % 2]);
}

static void in_threads(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        require(!pthread_create(&threads[i], NULL, alternate, NULL), "pthread_create");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *call_in_thread(void *side) {
    call(side, 10);
    return NULL;
}

/* Each thread's stack is unreadable by the time of the next, which takes over its lane. */
static void on_passing_stacks(void) {
    for (int i = 0; i < 20; i++) {
        void *stack =
            mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pthread_attr_t attributes;
        pthread_t thread;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stack, STACK_BYTES);
        require(!pthread_create(&thread, &attributes, call_in_thread, i % 2 ? left : right),
                "pthread_create");
        pthread_join(thread, NULL);
        require(!mprotect(stack, STACK_BYTES, PROT_NONE), "mprotect");
    }
}

static void coroutine(void) {
    alternate(NULL);
}

static void in_a_coroutine(void) {
    static ucontext_t outside, inside;
    static char stack[STACK_BYTES];
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, coroutine, 0);
    swapcontext(&outside, &inside);
}

static void allocate_in_handler(int signal) {
    leaf(signal == SIGUSR1 ? left_size : right_size);
}

DISTINCT static void raise_left(void) {
    raise(SIGUSR1);
}

DISTINCT static void raise_right(void) {
    raise(SIGUSR2);
}

/* The two stacks differ only beyond the signal's frame. */
static void in_handlers(void) {
    static char stack[STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = allocate_in_handler,
                               .sa_flags = strcmp(arguments[0], "altstack") ? 0 : SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    for (int run = 0; run < 20; run++)
        call(run % 2 ? raise_left : raise_right, 10);
}

/* Parent and child both go on with the stack that the parent has just sent. */
static void across_a_fork(void) {
    pid_t child = 0;
    for (volatile int round = 0; round < 200; round++) {
        if (round == 100)
            child = fork();
        left();
    }
    if (child)
        printf("%d\n", waitpid(child, NULL, 0));
}

static volatile sig_atomic_t forked_child = -1;

static void fork_in_handler(int signal) {
    (void)signal;
    if ((forked_child = fork()))
        waitpid(forked_child, NULL, 0);
}

/* Allocates until SIGUSR1 makes it fork, and then 1,000 times more. */
static void across_a_fork_in_a_handler(void) {
    signal(SIGUSR1, fork_in_handler);
    answer_and_wait(0);
    for (int rounds = 1000; rounds; rounds -= forked_child >= 0)
        left();
    if (forked_child)
        answer_and_wait(forked_child);
}

/* Prints the address of each library's function. */
static void through_libraries(void) {
    left_size = 64 << 20;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (char **path = arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        require(library, "dlopen");
        void (*pass_on)(void (*)(void)) = *(void **)dlsym(library, "entry");
        for (volatile int round = 0; round < 10; round++)
            pass_on(left);
        printf("%p\n", (void *)pass_on);
        dlclose(library);
    }
}

/* Each cue is followed by as many calls as the next argument says: of `left` if that is odd. */
static void on_cue(void) {
    depth = 100;
    for (char **count = arguments; answer_and_wait(0) && *count; count++) {
        int times = (int)strtol(*count, NULL, 10);
        call(times % 2 ? left : right, times);
    }
}

int main(int argument_count, char **all_arguments) {
#define SCENE(name) \
    { #name, name }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(in_turns),          SCENE(under_alloca),
                  SCENE(in_threads),        SCENE(on_passing_stacks),
                  SCENE(in_a_coroutine),    SCENE(in_handlers),
                  SCENE(across_a_fork),     SCENE(across_a_fork_in_a_handler),
                  SCENE(through_libraries), SCENE(on_cue)};
    require(argument_count > 1, "naming a scene");
    arguments = all_arguments + 2;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(all_arguments[1], scenes[i].name))
            scenes[i].play();
    return 0;
}

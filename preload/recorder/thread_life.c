#include "preload/recorder/thread_life.h"

#include "preload/channel/layout.h"
#include "preload/recorder/cpu_sampler.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/sampling_signal.h"
#include "preload/recorder/stacks.h"
#include "preload/recorder/thread_cell.h"
#include "preload/recorder/watched_functions.h"

#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <unistd.h>

extern void *__libc_stack_end;

enum { MOST_STARTING_THREADS = 4096, MAIN_STACK_KNOWN_BYTES = 8 << 20 };
enum { SMALL_STACK_BYTES = 1 << 20, OWN_STACK_BYTES = 8 << 10 };

struct thread_launch {
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    struct signal_inheritance signal;
};

static struct thread_launch launches[MOST_STARTING_THREADS];
static atomic_bool launch_taken[MOST_STARTING_THREADS];
static pthread_key_t ending_key;
static bool is_started;

static void end_thread(void *unused) {
    (void)unused;
    watched_functions_end_thread();
    thread_cell_return(cpu_sampler_end_thread());
}

static void begin_thread(struct signal_inheritance signal, bool is_main) {
    pthread_setspecific(ending_key, &ending_key);
    thread_name(); /* Now, before a seccomp filter can forbid asking. */
    thread_cell_take();
    sampling_signal_begin_thread(signal);
    cpu_sampler_begin_thread(is_main);
    watched_functions_begin_thread();
}

static struct address_range main_stack(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    uint64_t size =
        limit.rlim_cur < MAIN_STACK_KNOWN_BYTES ? limit.rlim_cur : MAIN_STACK_KNOWN_BYTES;
    uint64_t top = ((uint64_t)__libc_stack_end / PAGE_BYTES + 1) * PAGE_BYTES;
    return (struct address_range){top - size, size};
}

void thread_life_start(void) {
    /* One of the first 32 keys, whose values need no allocation. */
    if (pthread_key_create(&ending_key, end_thread) || !sampling_signal_start())
        return;
    is_started = true;
    this_thread.stack = main_stack();
    begin_thread(sampling_signal_inheritance(), true);
}

void thread_life_resume_in_child(void) {
    if (!is_started)
        return;
    for (size_t i = 0; i < MOST_STARTING_THREADS && !__libc_single_threaded; i++)
        if (atomic_load_explicit(&launch_taken[i], memory_order_relaxed))
            launch_taken[i] = false;
    begin_thread(sampling_signal_inheritance(), true);
}

static size_t stack_size(const pthread_attr_t *attributes) {
    /* For attributes that set no size, glibc reports the default. */
    pthread_attr_t plain;
    pthread_attr_init(&plain);
    size_t size = 0;
    pthread_attr_getstacksize(attributes ? attributes : &plain, &size);
    pthread_attr_destroy(&plain);
    return size;
}

static bool has_hosts_memory(const pthread_attr_t *attributes) {
    void *bottom = NULL;
    size_t size = 0;
    pthread_attr_getstack(attributes, &bottom, &size);
    /* Where no address was set, glibc counts down from a top of 0. */
    return bottom && (uintptr_t)bottom + size != 0;
}

bool thread_life_needs_room(const pthread_attr_t *attributes) {
    return is_started && stack_size(attributes) < SMALL_STACK_BYTES &&
           !(attributes && has_hosts_memory(attributes));
}

void thread_life_add_room(pthread_attr_t *attributes) {
    /* Thread-local variables, a hook or a stub, and on top of that a signal frame and a sample. */
    size_t room = OWN_STACK_BYTES + (size_t)sysconf(_SC_MINSIGSTKSZ);
    size_t pages = (room + PAGE_BYTES - 1) / PAGE_BYTES;
    pthread_attr_setstacksize(attributes, stack_size(attributes) + pages * PAGE_BYTES);
}

struct thread_launch *thread_launch_prepare(void *(*routine)(void *), void *argument,
                                            const pthread_attr_t *attributes) {
    if (!is_started)
        return NULL;
    for (size_t i = 0; i < MOST_STARTING_THREADS; i++) {
        if (atomic_load_explicit(&launch_taken[i], memory_order_relaxed) ||
            atomic_exchange_explicit(&launch_taken[i], true, memory_order_acquire))
            continue;
        launches[i] = (struct thread_launch){routine, argument, stack_size(attributes),
                                             sampling_signal_inheritance()};
        return &launches[i];
    }
    return NULL;
}

void thread_launch_cancel(struct thread_launch *launch) {
    atomic_store_explicit(&launch_taken[launch - launches], false, memory_order_release);
}

void thread_life_report_creator(void) {
    if (atomic_load_explicit(&controls->counts_threads, memory_order_relaxed) &&
        !stacks_emit(&(struct sample){.type = RECORD_THREAD_CREATED}))
        emit_loss(LOSS_THREADS_CREATED, 1);
}

static SLOW_PATH struct thread_launch take_launch(struct thread_launch *shared) {
    struct thread_launch launch = *shared;
    thread_launch_cancel(shared);
    /* glibc keeps a thread's descriptor at the top of its stack, inside the size asked for. */
    uint64_t top = pthread_self() / sizeof top * sizeof top;
    if (launch.stack_size > PAGE_BYTES) {
        size_t size = launch.stack_size - PAGE_BYTES;
        this_thread.stack = (struct address_range){top - size, size};
    }
    begin_thread(launch.signal, false);
    return launch;
}

void *thread_launch_run(void *shared) {
    struct thread_launch launch = take_launch(shared);
    return launch.routine(launch.argument);
}

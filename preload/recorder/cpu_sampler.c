/* Signals say where a thread is; its CPU clock says how much time there is to share out. Each
 * sample is charged with time that no earlier one was, so totals match the kernel's whatever
 * becomes of the signals.
 *
 * The POSIX timer is checked only at the kernel's tick. Faster samples come from a perf event that
 * the collector opens, which sees user time alone. While those arrive, the timer fires at every
 * tick, and ticks that land in the kernel are charged with all that the perf samples left over. */
#include "preload/recorder/cpu_sampler.h"

#include "preload/control/quantity.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/sampling_signal.h"
#include "preload/recorder/stacks.h"

/* With no window open the timer keeps going, because nothing else can tell a thread to start. */
#define IDLE_INTERVAL_NS (10 * MILLISECOND_NS)

/* The kernel's name for the calling thread's clock of user time, which moves at ticks. */
#define THREAD_USER_CLOCK ((clockid_t)-3)

/* A frame or a saved scope that outlasts this many fast samples has enough at the usual rate. */
enum { MOST_TICKS_OWED = 8, FAST_SAMPLES = 2000 };

static THREAD_LOCAL struct {
    bool has_timer, is_young, perf_arrives;
    int timer;
    bool has_asked_fast;
    unsigned ticks_without_perf, fast_samples_left;
    int64_t interval_ns;
    int64_t charged_ns; /* The clock's reading up to which time has been shared out. */
    int64_t seen_ns;    /* Its reading at the last signal. */
    int64_t user_ns;
} self;

static int64_t tick_ns;
static atomic_bool is_paused;

/* What ended threads used beyond their samples' weights, or less than them. New threads' first
 * samples take it over: the few short threads that a tick hits stand for the many that none does.
 */
static _Atomic int64_t carried_ns;

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static int64_t wanted_period_ns(void) {
    uint64_t period_ns = atomic_load_explicit(self.fast_samples_left ? &controls->fast_period_ns
                                                                     : &controls->cpu_period_ns,
                                              memory_order_relaxed);
    return period_ns <= SECOND_NS ? (int64_t)period_ns : SECOND_NS;
}

static bool perf_is_offered(void) {
    int64_t period_ns = wanted_period_ns();
    return atomic_load_explicit(&controls->perf_offered, memory_order_relaxed) ||
           (self.fast_samples_left && period_ns && period_ns < tick_ns);
}

static int64_t wanted_interval_ns(int64_t period_ns) {
    if (!period_ns)
        return IDLE_INTERVAL_NS;
    /* Far less than a tick, so that it is due at each one even if the thread has hardly run. */
    return self.perf_arrives || period_ns <= tick_ns ? tick_ns / 32 : period_ns;
}

static void arm(int64_t first_ns, int64_t interval_ns) {
    struct itimerspec setting = {{interval_ns / SECOND_NS, interval_ns % SECOND_NS},
                                 {first_ns / SECOND_NS, first_ns % SECOND_NS}};
    if (kernel_call(SYS_timer_settime, self.timer, 0, (long)&setting) == 0)
        self.interval_ns = interval_ns;
}

static void send_perf_request(void) {
    self.has_asked_fast = self.fast_samples_left;
    struct perf_record record = {thread_event(0, 0), sampling_signal_number(), self.has_timer,
                                 self.has_asked_fast};
    if (emit(RECORD_PERF_WANTED, &record, sizeof record, 0))
        membership_ring_doorbell();
}

void cpu_sampler_ask_for_perf(void) {
    if (perf_is_offered() && self.has_timer)
        send_perf_request();
}

static void create_timer(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = sampling_signal_number(),
                             .sigev_value.sival_ptr = &carried_ns};
    event._sigev_un._tid = (pid_t)thread_id();
    self.has_timer = kernel_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event,
                                 (long)&self.timer) == 0;
    if (!self.has_timer) {
        membership_report(HANDICAP_NO_TIMER);
        send_perf_request();
        return;
    }
    /* Skipping a random number of whole ticks gives every moment of a short life the same chance.
     * The small start keeps the kernel from firing the timer at once. */
    int64_t interval_ns = wanted_interval_ns(wanted_period_ns());
    arm((int64_t)(thread_random() % interval_ns) / tick_ns * tick_ns + 10 * MICROSECOND_NS,
        interval_ns);
}

static void delete_timer(void) {
    if (self.has_timer)
        kernel_call(SYS_timer_delete, self.timer);
    self.has_timer = false;
}

void cpu_sampler_begin_thread(bool is_main) {
    struct slot *slot = membership_slot();
    if (!slot || !sampling_signal_number())
        return;
    slot->live_threads++;
    if (!tick_ns) {
        struct timespec resolution = {0};
        clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
        tick_ns = larger(resolution.tv_nsec, MILLISECOND_NS);
        self.charged_ns = (int64_t)cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    self.is_young = !is_main;
    create_timer();
}

uint64_t cpu_sampler_end_thread(void) {
    struct slot *slot = membership_slot();
    if (!slot || !sampling_signal_number())
        return 0;
    slot->live_threads--;
    delete_timer();
    int64_t now_ns = wanted_period_ns() ? (int64_t)cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    if (!now_ns)
        return 0;
    carried_ns += now_ns - self.charged_ns;
    return self.charged_ns = now_ns;
}

void cpu_sampler_follow_signal(void) {
    if (!self.has_timer || !membership_slot())
        return;
    delete_timer();
    create_timer();
    cpu_sampler_ask_for_perf();
}

void cpu_sampler_hurry(void) {
    self.fast_samples_left = FAST_SAMPLES;
}

void cpu_sampler_ask_to_hurry(void) {
    if (sampling_signal_number())
        send_perf_request();
}

void cpu_sampler_hurry_now(void) {
    uint64_t mask;
    if (!self.has_timer || !block_all_signals(&mask))
        return;
    int64_t period_ns = wanted_period_ns(), interval_ns = wanted_interval_ns(period_ns);
    self.charged_ns =
        larger(self.charged_ns, (int64_t)cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID) - period_ns / 2);
    self.is_young = false;
    if (interval_ns != self.interval_ns)
        arm(interval_ns, interval_ns);
    restore_signals(mask);
}

void cpu_sampler_pause(bool pauses) {
    is_paused = pauses;
}

/* Time in which neither a tick nor a perf sample came: signals were blocked, or a hypervisor had
 * the CPU and did not say so. It was spent here, and must not be left over for the kernel. */
static int64_t measure_stall(int64_t now_ns, int64_t period_ns) {
    int64_t gap_ns = now_ns - larger(self.seen_ns, self.charged_ns);
    self.seen_ns = now_ns;
    return gap_ns > tick_ns + period_ns ? gap_ns : 0;
}

static int64_t weigh_perf_sample(int64_t owed_ns, int64_t stall_ns, int64_t period_ns) {
    bool follows_another = self.perf_arrives && self.has_timer;
    self.perf_arrives = true;
    self.ticks_without_perf = 0;
    if (!follows_another)
        return owed_ns;
    /* perf's clock also runs while a hypervisor has the CPU, so it can get ahead. */
    if (owed_ns < 0)
        return period_ns + owed_ns;
    return larger(larger(period_ns, stall_ns), owed_ns - MOST_TICKS_OWED * tick_ns);
}

static bool tick_was_in_kernel(void) {
    int64_t before_ns = self.user_ns;
    self.user_ns = (int64_t)cpu_clock_ns(THREAD_USER_CLOCK);
    return self.user_ns && self.user_ns - before_ns < tick_ns / 2;
}

static int64_t weigh_tick(int64_t owed_ns, int64_t stall_ns, int64_t period_ns) {
    bool perf_offered = perf_is_offered();
    if (perf_offered && self.perf_arrives) {
        if (tick_was_in_kernel())
            return owed_ns >= period_ns ? owed_ns : 0;
        if (++self.ticks_without_perf <= 2 * period_ns / tick_ns + 2)
            return stall_ns;
    }
    if (self.perf_arrives || !perf_offered)
        self.ticks_without_perf = 0;
    self.perf_arrives = false;
    /* Ask again, ever more rarely: the answer may be no. */
    if (perf_offered && __builtin_popcount(++self.ticks_without_perf) == 1)
        send_perf_request();
    return owed_ns;
}

static int64_t weigh_first_sample(int64_t owed_ns, int64_t period_ns) {
    int64_t usual_ns = larger(period_ns, tick_ns), carry_ns = atomic_exchange(&carried_ns, 0);
    int64_t weight_ns = larger(usual_ns + carry_ns, usual_ns / 4);
    carried_ns += carry_ns + owed_ns - weight_ns;
    return weight_ns;
}

static void take_sample(bool from_perf, int64_t period_ns, const ucontext_t *context) {
    int64_t now_ns = (int64_t)cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!now_ns) /* A seccomp filter forbids the clock. */
        now_ns = self.charged_ns + (from_perf ? period_ns : larger(self.interval_ns, tick_ns));
    int64_t owed_ns = now_ns - self.charged_ns, stall_ns = measure_stall(now_ns, period_ns);
    bool is_first = self.is_young && !from_perf;
    self.is_young = false;
    if (!period_ns) {
        self.charged_ns = now_ns;
        self.perf_arrives = false;
        self.ticks_without_perf = 0;
        return;
    }
    int64_t weight_ns = from_perf ? weigh_perf_sample(owed_ns, stall_ns, perf_period_ns(period_ns))
                                  : weigh_tick(owed_ns, stall_ns, period_ns);
    if (weight_ns <= 0)
        return;
    self.charged_ns += weight_ns;
    if (is_first)
        weight_ns = weigh_first_sample(weight_ns, period_ns);
    struct sample sample = {RECORD_CPU, .amount = weight_ns, .context = context,
                            .flags = from_perf ? EVENT_FROM_PERF : 0};
    if (!stacks_emit(&sample)) {
        emit_loss(LOSS_CPU_SAMPLES, 1);
        emit_loss(LOSS_CPU_NS, weight_ns);
    }
}

bool cpu_sampler_take_signal(const siginfo_t *info, const ucontext_t *context) {
    bool from_timer = info->si_code == SI_TIMER && info->si_value.sival_ptr == &carried_ns;
    bool from_perf = info->si_code == POLL_IN;
    if (!from_timer && !from_perf)
        return false;
    if (is_paused || !membership_slot())
        return true;
    int64_t period_ns = wanted_period_ns();
    take_sample(from_perf, period_ns, context);
    self.fast_samples_left -= self.fast_samples_left > 0;
    if (self.perf_arrives && self.has_asked_fast != (self.fast_samples_left > 0))
        send_perf_request();
    int64_t interval_ns = wanted_interval_ns(wanted_period_ns());
    if (self.has_timer && interval_ns != self.interval_ns)
        arm(interval_ns, interval_ns);
    return true;
}

void cpu_sampler_forget_parent(void) {
    self = (__typeof__(self)){0}; /* A child has no timers, and its clocks start from 0. */
    carried_ns = 0;
}

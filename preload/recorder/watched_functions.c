#include "preload/recorder/watched_functions.h"

#include "preload/recorder/got_slots.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/overhead.h"
#include "preload/recorder/sampling_signal.h"
#include "preload/recorder/thread.h"
#include "preload/recorder/timed_calls.h"
#include "preload/unwind/cpu.h"

/* For a fork, whose child cannot tell the parent how long it has waited. */
enum { USUAL_WAIT_NS = 500000 };

THREAD_LOCAL uint64_t watched_functions_seen;

static THREAD_LOCAL bool child_awaits_breakpoints;

/* Where threads and children come too fast, they start without waiting for their breakpoints. */
static struct overhead starts;
static atomic_bool starts_cost_too_much;

static void charge_start(int64_t cost_ns) {
    starts_cost_too_much = !overhead_add(&starts, cost_ns, SCOPE_OVERHEAD_PERCENT);
}

static bool is_behind(const struct slot *slot, uint64_t sp) {
    return got_slots_are_behind(&slot->functions) || timed_calls_need_review(slot, sp);
}

static void catch_up(struct slot *slot, uint64_t sp) {
    got_slots_follow(&slot->functions);
    timed_calls_review(slot, sp);
}

static void note_seen(const struct slot *slot, uint32_t epoch) {
    watched_functions_seen = epoch;
    atomic_signal_fence(memory_order_seq_cst); /* A hit from here on has the last word. */
    if (got_slots_are_behind(&slot->functions) || timed_calls_are_open())
        watched_functions_seen = FUNCTIONS_NEVER_SEEN;
}

SLOW_PATH void watched_functions_look(void) {
    uint32_t epoch = controls->functions_epoch;
    struct slot *slot = membership_slot();
    if (!slot || this_thread.in_libunwind)
        return;
    uint64_t sp = (uint64_t)__builtin_frame_address(0), mask;
    if (is_behind(slot, sp) && block_all_signals(&mask)) {
        catch_up(slot, sp);
        restore_signals(mask);
    }
    note_seen(slot, epoch);
}

bool watched_functions_take_signal(const siginfo_t *info, const ucontext_t *context) {
    uint32_t epoch = controls->functions_epoch;
    struct slot *slot = epoch ? membership_slot() : NULL;
    if (!slot)
        return false;
    bool is_hit =
        !this_thread.in_libprof && timed_calls_take_hit(slot, context, signal_is_breakpoints(info));
    if (is_behind(slot, context_sp(context)))
        catch_up(slot, context_sp(context));
    note_seen(slot, epoch);
    return is_hit;
}

void watched_functions_follow_signal(void) {
    struct slot *slot = membership_slot();
    if (!slot || membership_is_borrowed())
        return;
    timed_calls_ask_for_breakpoints();
    if (slot->functions.entry_count) /* Or a hit would come on the signal that is now the host's. */
        timed_calls_await_breakpoints(slot);
}

/* Slots that cannot be written make the collector change the plan. */
static void await_plan(struct slot *slot) {
    for (int round = 0; round < 2; round++) {
        timed_calls_await_breakpoints(slot);
        watched_functions_look();
        if (!slot->functions.slot_count)
            return;
    }
}

void watched_functions_start(void) {
    struct slot *slot = membership_slot();
    if (slot)
        await_plan(slot);
}

void watched_functions_meet_library(void) {
    struct slot *slot = membership_slot();
    if (slot && slot->functions.names_any_function)
        await_plan(slot);
}

/* True if a new thread or child should wait. */
static bool start_may_wait(const struct slot *slot) {
    if (!slot || !slot->functions.entry_count)
        return false;
    if (starts_cost_too_much)
        charge_start(USUAL_WAIT_NS);
    return !starts_cost_too_much;
}

void watched_functions_begin_thread(void) {
    struct slot *slot = membership_slot();
    if (!slot)
        return;
    if (sampling_signal_number() != SIGURG || slot->functions.entry_count)
        timed_calls_ask_for_breakpoints();
    if (child_awaits_breakpoints || start_may_wait(slot))
        charge_start(timed_calls_await_breakpoints(slot));
}

void watched_functions_end_thread(void) {
    uint64_t mask;
    if (timed_calls_are_open() && block_all_signals(&mask)) {
        timed_calls_end_thread();
        restore_signals(mask);
    }
}

void watched_functions_before_fork(void) {
    watched_functions_poll();
    if ((child_awaits_breakpoints = start_may_wait(membership_slot())))
        charge_start(USUAL_WAIT_NS);
}

void watched_functions_forget_parent(void) {
    timed_calls_forget_parent();
}

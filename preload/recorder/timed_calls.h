/* Makes frames and scopes of the calling thread's breakpoint hits.
 *
 * The collector keeps a breakpoint at each entry point of the plan. The debug registers that are
 * left go to the return addresses that the thread has needed last, and it waits for the collector
 * when it needs another. A call is over once the stack no longer holds it, however it was left.
 *
 * May be called anywhere, signal handlers included, but only with signals blocked, unless a
 * function says otherwise. `sp` is the thread's stack pointer. */
#pragma once

#include "preload/channel/layout.h"

#include <ucontext.h>

/* For any signal, since one that was pending may have swallowed the breakpoint's. True if the
 * thread stands at a breakpoint. */
bool timed_calls_take_hit(struct slot *slot, const ucontext_t *context, bool is_breakpoint_signal);

/* Ends the calls that were left without a return, or are no longer to be timed. */
void timed_calls_review(struct slot *slot, uint64_t sp);

/* These two only read, so signals need not be blocked. */
bool timed_calls_need_review(const struct slot *slot, uint64_t sp);
bool timed_calls_are_open(void);

/* Tells the collector the thread's signal and return addresses. */
void timed_calls_ask_for_breakpoints(void);

/* Waits a bounded time for the collector. Returns what to count as the cost of that. */
int64_t timed_calls_await_breakpoints(struct slot *slot);

void timed_calls_end_thread(void);
void timed_calls_forget_parent(void);

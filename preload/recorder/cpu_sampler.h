/* Each thread's CPU timer, and the weight of each sample.
 * May be called anywhere, signal handlers included; all but cpu_sampler_pause act on the calling
 * thread. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

void cpu_sampler_begin_thread(bool is_main);
uint64_t cpu_sampler_end_thread(void); /* Returns its CPU clock, or 0 if that was not read. */

/* The thread's sampling signal has changed. */
void cpu_sampler_follow_signal(void);

/* Otherwise a thread asks at its first sample, so that idle threads cost nothing. */
void cpu_sampler_ask_for_perf(void);

/* The thread's next samples come at the fast rate, from its next one on. Makes no system call. */
void cpu_sampler_hurry(void);

/* After that, for work too short to wait for a sample: asks for the perf event now; and once that
 * is there, leaves behind the time that no sample has been charged with. */
void cpu_sampler_ask_to_hurry(void);
void cpu_sampler_hurry_now(void);

/* While libprof's own start-up runs, which is no part of the host's profile. */
void cpu_sampler_pause(bool pauses);

/* From the handler. False if the signal is not one of libprof's. */
bool cpu_sampler_take_signal(const siginfo_t *info, const ucontext_t *context);

void cpu_sampler_forget_parent(void);

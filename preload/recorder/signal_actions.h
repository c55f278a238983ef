/* The two signals that samples may arrive on. Once one is taken libprof's handler stays installed,
 * and the action that the host believes to be installed is kept here.
 *
 * May be called anywhere, signal handlers included, unless a function says otherwise. `number` is
 * always one of the two. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum { FIRST_SIGNAL = SIGURG, SECOND_SIGNAL = SIGWINCH };

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* Start-up only. Takes the first signal. */
bool signal_actions_start(signal_handler *own_handler);

bool signal_action_take(int number);
bool signal_action_is_taken(int number);
uint64_t signal_actions_taken_bits(void); /* As a kernel mask. */

/* Go preempts goroutines with SIGURG and hangs if one merges with a pending sample. Its handler
 * does not mind extra calls. It also sets masks without libc. */
enum host_handler { HOST_HANDLER_NONE, HOST_HANDLER_GO, HOST_HANDLER_ORDINARY };

enum host_handler signal_action_host_handler(int number);

/* What the host's call of sigaction does. */
void signal_action_replace(int number, const struct sigaction *action, struct sigaction *previous);

/* From libprof's handler only. Does what the kernel would have done with the host's action. */
void signal_action_run(int number, siginfo_t *info, ucontext_t *context);

/* From now on samples are taken on the stack that they interrupt. */
void signal_actions_avoid_alternate_stacks(void);

/* No handler of libprof's runs after this. */
void signal_actions_give_up(void);

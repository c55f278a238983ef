/* The signal that samples arrive on, and the show that it is still the host's.
 *
 * It is SIGURG, which is ignored by default and so is harmless after an exec or a reset. libprof's
 * handler stays installed and the signal stays unblocked; the host sees its own handler and mask,
 * and gets the SIGURGs that are not samples. Where the host has a use for SIGURG (it
 * handles it, reads it from a signalfd, or blocks it without SIGWINCH), a thread's samples move to
 * SIGWINCH, and back again for the same reasons.
 *
 * May be called anywhere, signal handlers included, unless a function says otherwise. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Start-up only. */
bool sampling_signal_start(void);

/* The calling thread's; 0 if it has none. */
int sampling_signal_number(void);

/* What a new thread takes over from its creator, as it does the mask. */
struct signal_inheritance {
    int number;
    bool host_blocks;
};

struct signal_inheritance sampling_signal_inheritance(void);
void sampling_signal_begin_thread(struct signal_inheritance inheritance);

/* Whether the host's changes to this signal's action must go through sampling_signal_set_action. */
bool sampling_signal_is_taken(int number);
void sampling_signal_set_action(int number, const struct sigaction *action,
                                struct sigaction *previous);

/* `change_mask` is libc's sigprocmask or pthread_sigmask, whose result is returned. */
int sampling_signal_change_mask(int (*change_mask)(int, const sigset_t *, sigset_t *), int how,
                                const sigset_t *set, sigset_t *previous);

/* The calling thread is about to read these signals from a signalfd. */
void sampling_signal_make_way(const sigset_t *awaited);

/* The host has waited for a signal and got this. True if it was a sample, which it must not see. */
bool sampling_signal_absorb(const siginfo_t *info);

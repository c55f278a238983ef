/* This process's unwinder, and samples that carry a stack.
 * May be called anywhere, signal handlers included, unless a function says otherwise. */
#pragma once

#include "preload/recorder/thread.h"

#include <pthread.h>
#include <ucontext.h>

struct sample {
    enum record_type type;
    uint64_t address, amount, rate;
    uint32_t flags;
    uint64_t patience_ns;      /* As for emit. */
    const ucontext_t *context; /* From a handler that blocks all signals; NULL for a hook. */
};

/* False if the sample was lost. */
bool stacks_emit(const struct sample *sample);

/* For hooks. Whether the stack, as far as it can be followed, shows a signal handler or a caller in
 * `code`; true also if there is no room to look. */
bool stacks_may_be_in_handler_or(struct address_range code);

/* Start-up only: the first step and the second. */
void stacks_start(void);
bool stacks_load_libunwind(void);

void stacks_forget_code(uint64_t start, uint64_t end);
void stacks_forget_parent(void);

bool stacks_has_unwind_data(const void *code);

bool stacks_is_own_code(const void *address);
bool stacks_is_in_libunwind(const void *address);

/* Whether a mutex that libunwind finds locked was left so by a thread that did not survive fork. */
bool stacks_libunwind_lock_is_orphaned(void);

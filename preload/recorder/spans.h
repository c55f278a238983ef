/* Scopes and frames: which each thread is in, and the records that tell the collector of them.
 * Lock-free, and leaves errno alone. May be called anywhere, signal handlers included.
 * Any id is harmless. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Inside the scope that the thread is in, which it then leaves for the new one. 0 if the process is
 * not being profiled. With `is_saved` it waits a bounded time for the collector, as does a thread's
 * first attaching to such a scope. */
uint64_t spans_begin_scope(const char *name, bool is_saved);
void spans_end_scope(uint64_t scope);

/* For a scope whose end was missed: it leaves no span. */
void spans_drop_scope(uint64_t scope);

/* For a scope whose end is known only afterwards: "here, unless there is more", and "there was no
 * more". A window that closes between the two takes the scope as ended. */
void spans_end_scope_provisionally(uint64_t scope);
void spans_confirm_end(uint64_t scope);

void spans_attach(uint64_t scope);
void spans_label(const char *key, const char *value);
void spans_begin_frame(void);

/* The calling thread's; 0 for none. */
uint64_t spans_current_scope(void);
uint64_t spans_current_frame(void);

void spans_forget_parent(void);

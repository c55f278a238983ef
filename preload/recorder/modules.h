/* Tells the collector which executable and libraries lie where.
 *
 * A library that is loaded later is reported by its _init, or else when a stack first passes
 * through it. Lock-free; may be called anywhere, signal handlers included, unless a function says
 * so. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

/* Start-up only. */
void modules_report_all(void);

/* Does nothing for a module that was reported already. False if the ring had no room. */
bool modules_report(const struct dl_find_object *module);

/* `code` is in a library that has just been loaded. True if the collector has been woken for it,
 * which it is not for those of start-up. */
bool modules_report_arrival(void *code);

/* Around dlclose. */
void modules_before_unload(void);
void modules_after_unload(void);

/* Until modules_release, dlclose waits, for a bounded time. False, and nothing to release, if one
 * is under way or another thread has the hold. */
bool modules_hold(void);
void modules_release(void);

/* Before a walk: while any dlclose is under way, its addresses may already have a new owner. */
void modules_check_unloads(void);

void modules_forget_parent(void);

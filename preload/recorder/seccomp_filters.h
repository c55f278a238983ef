/* Copies of the seccomp filters that the host installs, so that libprof can ask them first and is
 * never the one to make a forbidden call. A filter that one thread installs is obeyed by all.
 * May be called anywhere, signal handlers included. */
#pragma once

#include "preload/recorder/host_code.h"

#include <linux/filter.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

extern INTERNAL atomic_bool seccomp_filters_exist;

/* Call before the kernel gets the filter. If there is no room for it, everything is forbidden. */
void seccomp_filters_add(const struct sock_filter *code, unsigned length);
void seccomp_filters_forbid_all(void);

bool seccomp_filters_allow(long number, const long arguments[6]);

/* Whether the call would succeed or fail like any other, rather than kill or signal the caller. */
bool seccomp_filters_spare(long number, const long arguments[6]);

/* Profiles the patient, and reads from its profiles what this user gets on this machine. Nothing
 * is inferred from settings of the kernel, so the answers cannot differ from the collector's. */
#pragma once

#include <stdbool.h>

/* Its texts are from malloc. */
struct trial {
    char *failure; /* Why there was no profile; the rest is then unknown. NULL if there was one. */
    char *library; /* The path of libprof.so; NULL if it was not found. */
    char *fifo;    /* NULL if none could be made. */
    bool has_cpu_timer, has_perf_samples, has_timed_calls, has_libunwind, sees_blocked_threads,
        has_libc_lines;
};

struct trial trial_run(void);
void trial_clear(struct trial *trial);

/* The path that plain LD_PRELOAD=libprof.so loads, from malloc; or NULL. */
char *trial_preload_by_name(void);

/* A path to prof's own executable. */
const char *trial_own_path(void);

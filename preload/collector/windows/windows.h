/* The stretches of time that are being recorded. Each host keeps a tally for each.
 * Before opening or closing one, catch up with the rings: what is read later counts as later. */
#pragma once

#include "preload/collector/output/writer.h"

enum { MOST_WINDOWS = 64 };

struct window {
    char name[FILE_NAME_PART_SIZE]; /* As given; "" for the unnamed window. */
    char file_name[FILE_NAME_PART_SIZE];
    uint64_t number;
    kind_set kinds;
    bool has_usual_kinds; /* Those of `profiles`, which the first span may add to. */
    int64_t opened_ns, closes_ns;
    uint64_t interval; /* As for delivery_add. */

    /* A fetch writes no file, and gathers the hosts that end meanwhile. */
    struct batch *fetch;
    pid_t only_pid;

    bool is_saved_scope;

    struct window *next;
};

extern struct window *windows; /* Oldest first. */

/* No `kinds` are those of `profiles`. `closes_ns` may be NEVER. With `fetch`, `only_pid` picks one
 * host unless it is 0. */
struct window *window_open(const char *name, kind_set kinds, int64_t closes_ns, struct batch *fetch,
                           pid_t only_pid);

/* `caller` may be NULL. A fetch answers its own. */
void window_close(struct window *window, struct caller *caller);

/* A named fetch: one of a series that follow each other. */
static inline bool window_is_of_series(const struct window *window) {
    return window->fetch && *window->name;
}

/* Not a fetch. */
struct window *window_find(const char *name);

size_t windows_count(void);

/* These two count saved scopes too. */
bool windows_need(enum source source);

/* When the oldest window that needs it of this host began to record the host; 0 if none does. */
int64_t windows_need_since_ns(const struct host *host, enum source source);

/* `cpu_ns` is the process's clock at its start. */
void windows_add_host(struct host *host, int64_t cpu_ns);

/* Writes the host's share of every window; they stay open for the others. */
void windows_end_host(struct host *host, bool is_last_host);

/* CPU sampling has been off, so the kernel's clocks say nothing about the open windows. */
void windows_forget_cpu_clocks(void);

/* A span has been seen, or a setting asks for them. Adds wall to the default `profiles`, and to the
 * open windows that have those. */
void windows_expect_spans(void);

/* A window's part in one host: the start, and the end, at which its snapshots go into the batch. */
struct tally *window_add_tally(struct window *window, struct host *host, int64_t cpu_ns);
void window_take_tally(const struct window *window, struct host *host, struct batch *batch);

/* NULL if the window does not record this host. */
struct tally *window_tally(const struct window *window, const struct host *host);

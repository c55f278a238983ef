#include "preload/collector/windows/windows.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/hosts/spans.h"
#include "preload/collector/sampling/open_waits.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/sampling/thread_dump.h"
#include "preload/collector/trace/trace.h"
#include "preload/collector/windows/saved_scopes.h"
#include "proto/list.h"

#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

struct window *windows;

struct tally *window_add_tally(struct window *window, struct host *host, int64_t cpu_ns) {
    if (window->only_pid && window->only_pid != host->pid)
        return NULL;
    struct tally *tally =
        tally_create(window, kinds_sources(window->kinds), run.settings.cpu_hz ? cpu_ns : -1);
    if (kinds_have(window->kinds, KIND_TRACE))
        tally->trace =
            trace_open(host, (struct trace_options){.origin_ns = window->opened_ns,
                                                    .is_fetch = window->fetch != NULL,
                                                    .is_filtered = window->is_saved_scope});
    contention_report_open(&host->contention, tally->began_ns, tally_exclude_waiting, tally);
    tally->next = host->totals->next;
    return host->totals->next = tally;
}

struct window *window_open(const char *name, kind_set kinds, int64_t closes_ns, struct batch *fetch,
                           pid_t only_pid) {
    static uint64_t unnamed_count;
    struct window **link = &windows;
    while (*link)
        link = &(*link)->next;
    struct window *window = *link = XNEW(struct window);
    *window = (struct window){.number = batch_next_number(),
                              .kinds = kinds ? kinds : run.settings.profiles,
                              .has_usual_kinds = !kinds,
                              .opened_ns = now_ns(),
                              .closes_ns = closes_ns,
                              .fetch = fetch,
                              .only_pid = only_pid};
    snprintf(window->name, sizeof window->name, "%s", name);
    if (*name || fetch)
        snprintf(window->file_name, sizeof window->file_name, "%s", name);
    else
        snprintf(window->file_name, sizeof window->file_name, "%" PRIu64, ++unnamed_count);

    sampling_plan_start_counting(window->kinds);
    FOR_EACH_HOST(host)
        if (host->stage != HOST_FINISHED)
            window_add_tally(window, host, host->stage == HOST_EXPECTED ? 0 : host_cpu_ns(host));
    return window;
}

void windows_add_host(struct host *host, int64_t cpu_ns) {
    for (struct window *window = windows; window; window = window->next)
        window_add_tally(window, host, cpu_ns);
}

static struct tally **tally_link(const struct window *window, const struct host *host) {
    for (struct tally *tally = host->totals; tally && tally->next; tally = tally->next)
        if (tally->next->window == window)
            return &tally->next;
    return NULL;
}

struct tally *window_tally(const struct window *window, const struct host *host) {
    struct tally **link = tally_link(window, host);
    return link ? *link : NULL;
}

void window_take_tally(const struct window *window, struct host *host, struct batch *batch) {
    struct tally **link = tally_link(window, host);
    if (!link)
        return;
    struct tally *tally = *link;
    if (host_is_profiled(host)) {
        spans_add_provisional(host, tally);
        contention_report_open(&host->contention, now_ns(), tally_add_waiting, tally);
        batch_add_host(batch, host, tally, window->kinds);
    }
    *link = tally->next;
    tally_destroy(tally);
}

/* Reads the ring, in which a saved scope may begin or end: so no link to a tally is held meanwhile.
 */
static void close_tally(const struct window *window, struct host *host, struct batch *batch) {
    struct tally *tally = window_tally(window, host);
    if (tally && host_is_profiled(host))
        open_waits_add(host, tally);
    window_take_tally(window, host, batch);
}

static struct batch *batch_for(const struct window *window, struct caller *caller) {
    struct batch *batch = batch_create(window->file_name, window->number, window->kinds);
    batch->interval = window->interval;
    batch->keep = run.settings.keep;
    batch->caller = caller;
    return batch;
}

void window_close(struct window *window, struct caller *caller) {
    struct batch *batch = window->fetch ? window->fetch : batch_for(window, caller);
    if (kinds_have(window->kinds, KIND_THREADS))
        thread_dump_gather(window->only_pid);
    FOR_EACH_HOST(host)
        close_tally(window, host, batch);
    writer_submit(batch);
    LIST_UNLINK(windows, window);
    free(window);
}

/* A store shows a series' inuse as a level, of which a process that has ended is no part. */
static void end_host_in_fetch(struct window *window, struct host *host) {
    struct snapshot **added = window->fetch->snapshots_end;
    close_tally(window, host, window->fetch);
    if (*added && window_is_of_series(window))
        TABLE_FOR_EACH(struct sum, sum, &(*added)->sums)
            sum->values[COLUMN_LIVE_COUNT] = sum->values[COLUMN_LIVE_AMOUNT] = 0;
}

void windows_end_host(struct host *host, bool is_last_host) {
    saved_scopes_end(host, 0);
    if (windows_need_since_ns(host, SOURCE_THREADS))
        thread_dump_gather(host->pid);
    for (struct window *window = windows, *next; window; window = next) {
        next = window->next;
        if (window->fetch) {
            end_host_in_fetch(window, host);
            /* Before the first host is let go: its container may end with it, collector and all. */
            if (host->is_first && is_last_host)
                window_close(window, NULL);
            continue;
        }
        struct batch *batch = batch_for(window, host->is_first ? &log_caller : NULL);
        batch->awaited_by = host;
        batch->is_last = is_last_host;
        /* Its window is still open, so the one that it would push out stays for now. */
        if (!is_last_host)
            batch->keep = 0;
        close_tally(window, host, batch);
        writer_submit(batch);
    }
    if (host->is_first) { /* It also waits for the windows that closed just before. */
        struct batch *barrier = batch_create("", 0, 0);
        barrier->awaited_by = host;
        barrier->is_last = is_last_host;
        barrier->caller = &log_caller;
        writer_submit(barrier);
    }
}

struct window *window_find(const char *name) {
    struct window *window = windows;
    while (window && (window->fetch || strcmp(window->name, name) != 0))
        window = window->next;
    return window;
}

size_t windows_count(void) {
    size_t count = 0;
    for (const struct window *window = windows; window; window = window->next)
        count++;
    return count;
}

bool windows_need(enum source source) {
    const struct window *window = windows;
    while (window && !kinds_need(window->kinds, source))
        window = window->next;
    return window || saved_scopes_need(source);
}

int64_t windows_need_since_ns(const struct host *host, enum source source) {
    int64_t since_ns = NEVER;
    for (const struct tally *tally = host->totals; tally; tally = tally->next)
        if (tally->window && kinds_need(tally->window->kinds, source))
            since_ns = earlier(since_ns, tally_since_ns(tally, source));
    return since_ns == NEVER ? 0 : since_ns;
}

static void add_wall(struct window *window) {
    window->kinds |= 1u << KIND_WALL;
    FOR_EACH_HOST(host) {
        struct tally *tally = window_tally(window, host);
        if (tally) {
            tally->sources |= 1u << SOURCE_WALL;
            tally->wall_began_ns = now_ns();
        }
    }
}

void windows_expect_spans(void) {
    if (run.settings.profiles_are_chosen || kinds_have(run.settings.profiles, KIND_WALL))
        return;
    run.settings.profiles |= 1u << KIND_WALL;
    for (struct window *window = windows; window; window = window->next)
        if (window->has_usual_kinds && !kinds_have(window->kinds, KIND_WALL))
            add_wall(window);
    sampling_plan_start_counting(run.settings.profiles);
}

void windows_forget_cpu_clocks(void) {
    FOR_EACH_HOST(host)
        for (struct tally *tally = host->totals; tally; tally = tally->next)
            tally->began_cpu_ns = -1;
}

#include "preload/collector/hosts/spans.h"

#include "preload/collector/base/log.h"
#include "preload/collector/base/run.h"
#include "preload/collector/hosts/requests.h"
#include "preload/collector/windows/saved_scopes.h"
#include "preload/collector/windows/windows.h"
#include "preload/control/labels.h"

#include <string.h>

enum { LEAST_SUMS_TO_THIN = 16384 };

struct open_scope {
    uint64_t id;
    struct span_row row;
    int64_t provisional_end_ns; /* 0 if there is none. */
    bool is_request;
};

static int64_t last_frame_ns;

struct table spans_create_table(void) {
    return TABLE_OF(struct open_scope, id);
}

int64_t spans_last_frame_ns(void) {
    return last_frame_ns;
}

static struct open_scope *find(const struct host *host, uint64_t id) {
    return id ? table_find(&host->open_scopes, &id) : NULL;
}

struct span_marks spans_marks(const struct host *host, uint64_t scope, uint64_t frame) {
    const struct open_scope *open = find(host, scope);
    struct span_marks marks = open ? open->row.marks : (struct span_marks){0};
    marks.frame = (uint32_t)frame;
    return marks;
}

struct detail {
    const struct host *host;
    const struct span_log *log;
};

static uint64_t if_detailed(const struct detail *detail, uint64_t scope) {
    return find(detail->host, scope) || (scope && span_log_keeps_scope(detail->log, scope)) ? scope
                                                                                            : 0;
}

static void drop_detail(const void *context, struct sample_key *key) {
    const struct detail *detail = context;
    struct span_marks *marks = &key->marks;
    marks->scope = if_detailed(detail, marks->scope);
    marks->root_scope = if_detailed(detail, marks->root_scope);
    marks->saving = 0;
    if (!marks->frame || span_log_keeps_frame(detail->log, key->tid, marks->frame))
        return;
    const struct host_thread *thread = host_thread_find(detail->host, key->tid);
    if (!thread || thread->frame != marks->frame)
        marks->frame = 0;
}

void spans_drop_detail(const struct host *host, const struct tally *tally, struct table *sums) {
    if (host->has_spans)
        sums_change_keys(sums, drop_detail, &(struct detail){host, &tally->spans});
}

static size_t count_sums(const struct tally *tally) {
    size_t count = 0;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        count += table_count(&tally->sums[source]);
    return count;
}

/* Only once the sums have grown by half, so that the cost for each stays the same. */
static void thin_out(const struct host *host, struct tally *tally) {
    if (count_sums(tally) < tally->thinned_sums + tally->thinned_sums / 2 + LEAST_SUMS_TO_THIN)
        return;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        spans_drop_detail(host, tally, &tally->sums[source]);
    tally->thinned_sums = count_sums(tally);
}

static void add_to(struct tally *tally, struct span_row span, int64_t ended_ns) {
    span.count = 1;
    span.total_ns = ended_ns > span.began_ns ? (double)(ended_ns - span.began_ns) : 0;
    if (ended_ns >= tally->window->opened_ns) /* A descendant is at work before it has a tally. */
        tally_add_span(tally, &span,
                       tally->saving || span.total_ns >= (double)run.settings.slow_ns);
}

static void finish(struct host *host, const struct span_row *span, int64_t ended_ns) {
    for (struct tally *tally = host->totals->next; tally; tally = tally->next) {
        add_to(tally, *span, ended_ns);
        if (tally->spans.summed_count)
            thin_out(host, tally);
    }
}

void spans_add_provisional(const struct host *host, struct tally *tally) {
    TABLE_FOR_EACH(const struct open_scope, open, &host->open_scopes)
        if (open->provisional_end_ns)
            add_to(tally, open->row, open->provisional_end_ns);
}

static void notice_spans(struct host *host) {
    host->has_spans = true;
    windows_expect_spans();
}

static void forget_open_scopes(struct host *host) {
    host_count_lost(host, SOURCE_SPANS, table_count(&host->open_scopes));
    table_clear(&host->open_scopes);
}

void spans_begin_scope(struct host *host, const struct span_record *record) {
    uint64_t id = record->event.address;
    notice_spans(host);
    if (table_count(&host->open_scopes) >= MOST_OPEN_SCOPES)
        forget_open_scopes(host);
    bool is_request = *record->text == REQUEST_MARK;
    const char *name = is_request ? requests_admit(record->text + 1) : record->text;
    if (!id || !name)
        return;
    struct span_marks outer = spans_marks(host, record->parent, record->frame), marks = outer;
    marks.path = scope_path_enter(outer.path, name);
    marks.scope = id;
    marks.root_scope = outer.root_scope ? outer.root_scope : outer.scope;
    uint32_t saving = saved_scopes_begin(host, id, outer.saving);
    marks.saving = saving ? saving : outer.saving;
    *(struct open_scope *)table_add(&host->open_scopes, &id, NULL) =
        (struct open_scope){id, .is_request = is_request,
                            .row = {marks, thread_name_intern(record->thread_name),
                                    record->event.tid, outer.scope, .began_ns = host->record_ns}};
}

void spans_end_scope(struct host *host, const struct event *event) {
    struct open_scope *open = find(host, event->address);
    if (open && event->flags & EVENT_PROVISIONAL) {
        open->provisional_end_ns = host->record_ns;
        return;
    }
    if (open) {
        struct open_scope ended = *open;
        table_remove(&host->open_scopes, open);
        bool is_confirmed = event->flags & EVENT_CONFIRMING && ended.provisional_end_ns;
        if (!(event->flags & EVENT_GAVE_UP))
            finish(host, &ended.row, is_confirmed ? ended.provisional_end_ns : host->record_ns);
    }
    if (event->address) /* Even if its beginning was lost. */
        saved_scopes_end(host, event->address);
}

void spans_end_requests(struct host *host) {
    TABLE_FOR_EACH(struct open_scope, open, &host->open_scopes) {
        if (!open->is_request)
            continue;
        struct open_scope ended = *open;
        table_remove(&host->open_scopes, open);
        if (ended.provisional_end_ns)
            finish(host, &ended.row, ended.provisional_end_ns);
    }
}

void spans_label_scope(struct host *host, const struct span_record *record) {
    static bool has_refused;
    struct open_scope *open = find(host, record->event.address);
    const char *key = record->text;
    if (open && *key && !label_key_is_reserved(key)) {
        open->row.marks.path = scope_path_label(open->row.marks.path, key, key + strlen(key) + 1);
    } else if (open && !has_refused) {
        log_say("%s: prof_label is ignored where its key is empty or reserved, as '%s' is",
                host->image->program, key);
        has_refused = true;
    }
}

void spans_begin_frame(struct host *host, const struct span_record *record) {
    struct host_thread *thread = host_thread_get(host, record->event.tid);
    notice_spans(host);
    last_frame_ns = host->record_ns;
    if (!thread)
        return;
    struct span_row ended = {.marks.frame = thread->frame,
                             .thread_name = thread_name_intern(record->thread_name),
                             .tid = thread->tid,
                             .began_ns = thread->frame_began_ns};
    thread->frame = (uint32_t)record->event.address;
    thread->frame_began_ns = host->record_ns;
    if (ended.marks.frame && ended.marks.frame + 1 == thread->frame) /* Or a record was lost. */
        finish(host, &ended, host->record_ns);
}

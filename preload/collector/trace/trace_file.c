#include "preload/collector/trace/trace_file.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/base/trial.h"
#include "preload/collector/output/output_folder.h"
#include "preload/collector/trace/trace_json.h"
#include "proto/conventions.h"
#include "proto/format.h"
#include "proto/gzip.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_WAITING_EVENTS = 1 << 17,
    MOST_TEXT_BYTES = 256 << 10,
    SPILL_BYTES = 256 << 10,
    MOST_UNSPILLED_BYTES = 2 << 20,
    NOTES_BYTES = 4 << 10,
    SLICE_END_BYTES = 8, /* Compressed. */
    /* A stretch is reported when it ends, so one part in this many of the limit is kept for those
     * that were under way at the cut. */
    LATECOMERS_SHARE = 10,
};

struct trace_file {
    size_t users;
    bool is_fetch;
    _Atomic int64_t end_ns;

    /* For the writer's thread. */
    struct trace_json json;
    char *text; /* What `json.out` has taken since the last piece. */
    size_t text_size;
    struct spool spool;  /* The opening, then the pieces. */
    struct gzip_sum sum; /* Of the pieces. */
    int64_t latest_ns;
    size_t limit;
    char limit_text[96];
    bool is_full, lacks_symbols;
};

struct trace_part {
    struct trace_file *file;
    struct trace_events events;
    pid_t pid;
    struct frozen_code code;
};

static size_t waiting_events;

struct trace_file *trace_file_create(int64_t origin_ns, bool is_fetch) {
    struct trace_file *file = XCNEW(struct trace_file);
    file->users = 1;
    file->is_fetch = is_fetch;
    file->end_ns = NEVER;
    file->json = trace_json_create(origin_ns, run.settings.symbols);
    file->spool = spool_of(NULL, 0);
    file->latest_ns = origin_ns;
    file->limit = MIN((size_t)run.settings.trace_limit, budget_file_bytes());
    char size[QUANTITY_TEXT_SIZE];
    snprintf(file->limit_text, sizeof file->limit_text, "it has reached %s, %s",
             file->limit == budget_file_bytes() ? "`ulimit -f`" : "trace_limit",
             quantity_format(QUANTITY_BYTES, (int64_t)file->limit, size));
    return file;
}

void trace_file_release(struct trace_file *file) {
    if (--file->users)
        return;
    trace_json_destroy(&file->json);
    spool_clear(&file->spool);
    free(file);
}

int64_t trace_file_end_ns(const struct trace_file *file) {
    return file->end_ns;
}

struct trace_part *trace_part_create(struct trace_file *file, const struct host *host,
                                     struct trace_events *events) {
    struct trace_part part = {file, *events, host->pid,
                              frozen_code_take(host->image, jit_maps_get(host))};
    file->users++;
    waiting_events += events->count;
    *events = (struct trace_events){0};
    return XDUP(struct trace_part, &part);
}

void trace_part_destroy(struct trace_part *part) {
    if (!part)
        return;
    waiting_events -= part->events.count;
    trace_events_clear(&part->events);
    trace_file_release(part->file);
    frozen_code_release(&part->code);
    free(part);
}

bool trace_parts_have_room(void) {
    return waiting_events < MOST_WAITING_EVENTS;
}

static void append_piece(struct spool *spool, struct gzip_sum *sum, const char *text, size_t size) {
    size_t piece_size;
    uint8_t *piece = gzip_piece(sum, text, size, &piece_size);
    spool_append(spool, piece, piece_size);
    free(piece);
}

/* It is always the same, and is compressed once. */
static const struct spool *opening(struct gzip_sum *sum) {
    static const char text[] = "{\"traceEvents\":[\n";
    static struct spool spool = {.fd = -1};
    static struct gzip_sum own_sum;
    if (!spool.bytes) {
        spool_append(&spool, gzip_header, sizeof gzip_header);
        append_piece(&spool, &own_sum, text, strlen(text));
    }
    if (sum)
        *sum = own_sum;
    return &spool;
}

static void compress_text(struct trace_file *file) {
    if (fflush(file->json.out))
        xmalloc_failed(MOST_TEXT_BYTES);
    if (!spool_size(&file->spool))
        spool_append_spool(&file->spool, opening(NULL), 0);
    if (file->text_size)
        append_piece(&file->spool, &file->sum, file->text, file->text_size);
    rewind(file->json.out);
}

static void begin_text(struct trace_file *file, const struct trace_part *part) {
    file->json.out = open_memory_stream(&file->text, &file->text_size);
    file->json.pid = part->pid;
    file->json.names = code_names_begin(&part->code, file->json.symbols);
    frozen_code_begin_reading(&part->code);
}

static void end_text(struct trace_file *file, const struct trace_part *part) {
    frozen_code_end_reading(&part->code);
    compress_text(file);
    fclose(file->json.out);
    free(file->text);
}

/* Text is compressed only if its own size would not fit. */
static bool fits(struct trace_file *file, size_t limit) {
    size_t ending = NOTES_BYTES + SLICE_END_BYTES * file->json.open_slices;
    size_t text_size = (size_t)ftell(file->json.out);
    if (text_size > MOST_TEXT_BYTES || spool_size(&file->spool) + text_size + ending > limit)
        compress_text(file);
    return spool_size(&file->spool) + ending + limit / 256 <= limit;
}

static void cut_off(struct trace_file *file, const struct trace_part *part) {
    file->end_ns = file->latest_ns;
    log_say("the trace of %s (pid %d) stops after %.3f s: %s", part->code.image->program, part->pid,
            (double)(file->end_ns - file->json.origin_ns) / SECOND_NS, file->limit_text);
}

static void check_size(struct trace_file *file, const struct trace_part *part) {
    if (file->end_ns == NEVER && !fits(file, file->limit - file->limit / LATECOMERS_SHARE))
        cut_off(file, part);
    file->is_full = file->end_ns != NEVER && !fits(file, file->limit);
}

/* On a copy, since a trial that can have no child runs in this process. */
static uint8_t *try_symbols(const void *context, size_t *size) {
    const struct trace_part *part = context;
    struct trace_json json = trace_json_copy(&part->file->json);
    char *text;
    json.out = open_memory_stream(&text, size);
    for (size_t i = 0; i < part->events.count; i++)
        trace_json_add(&json, &part->events.items[i]);
    trace_json_end_slices(&json);
    fclose(json.out);
    *size = 1;
    return (uint8_t *)text;
}

/* Reading symbols must not be what ends the collector. */
static void fit_symbols_to_memory(struct trace_file *file, const struct trace_part *part) {
    if (!budget_memory_is_short() || file->json.symbols == SYMBOLS_NONE)
        return;
    file->lacks_symbols |= file->json.symbols == SYMBOLS_FULL;
    file->json.symbols = SYMBOLS_NAMES;
    struct trace_part trial = *part;
    trial.file = file;
    size_t size;
    uint8_t *result = trial_run(try_symbols, &trial, &size);
    if (!result) {
        file->json.symbols = SYMBOLS_NONE;
        file->lacks_symbols = true;
    }
    free(result);
}

static void add_events(struct trace_file *file, const struct trace_part *part) {
    fit_symbols_to_memory(file, part);
    for (size_t i = 0; i < part->events.count && !file->is_full; i++) {
        struct trace_event event = part->events.items[i];
        int64_t end_ns = file->end_ns;
        if (event.began_ns >= end_ns)
            continue;
        if (event.ended_ns > end_ns && event.type == TRACE_WAIT)
            event.holder_tid = 0;
        event.ended_ns = MIN(event.ended_ns, end_ns);
        trace_json_add(&file->json, &event);
        file->latest_ns = MAX(file->latest_ns, event.ended_ns);
        check_size(file, part);
    }
}

/* A disk that is full may have room again by the next part. */
static void spill(struct trace_file *file, const struct trace_part *part) {
    struct spool *spool = &file->spool;
    if (spool->memory_size < SPILL_BYTES)
        return;
    if (spool->fd < 0)
        spool->fd =
            budget_keep_descriptor(output_folder_open_scratch(file->is_fetch), DESCRIPTOR_WANTED);
    if ((spool->fd >= 0 && spool_spill(spool)) || spool->memory_size < MOST_UNSPILLED_BYTES ||
        file->end_ns != NEVER)
        return;
    snprintf(file->limit_text, sizeof file->limit_text, "it cannot be kept on disk: %s",
             strerror(errno));
    file->limit = MIN(file->limit, spool_size(spool) + SPILL_BYTES);
    cut_off(file, part);
}

void trace_part_write(const struct trace_part *part) {
    begin_text(part->file, part);
    add_events(part->file, part);
    end_text(part->file, part);
    spill(part->file, part);
}

static void add_mark(const struct trace_file *file, int64_t time_ns, char *text) {
    trace_json_add_mark(&file->json, text, time_ns);
    free(text);
}

static void add_notes(const struct trace_file *file, const struct snapshot *snapshot) {
    int64_t origin_ns = file->json.origin_ns;
    add_mark(file, origin_ns, formatted("time 0: %" PRId64 " ns on CLOCK_MONOTONIC", origin_ns));
    for (size_t i = 0; i < snapshot->comment_count; i++)
        add_mark(file, origin_ns, xstrndup(snapshot->comments[i], NOTES_BYTES / 4));
    if (file->lacks_symbols)
        add_mark(
            file, origin_ns,
            formatted(COMMENT_NOTE "%s are left out, for want of memory under `ulimit -v`",
                      file->json.symbols == SYMBOLS_NONE ? "function names" : "inlined calls"));
    if (file->end_ns != NEVER)
        add_mark(file, file->end_ns,
                 formatted(COMMENT_NOTE "the trace stops here: %s", file->limit_text));
}

/* Ends a copy of the snapshot's trace, of which only the spool and the sum are then left. */
static bool end_copy(struct trace_file *copy, const struct snapshot *snapshot) {
    const struct trace_part *part = snapshot->trace_end;
    /* Not `users`, which the main thread may be changing. */
    memcpy(&copy->json, &part->file->json, sizeof *copy - offsetof(struct trace_file, json));
    copy->end_ns = part->file->end_ns;
    if (!spool_copy(&copy->spool, &part->file->spool))
        return false;
    copy->json = trace_json_copy(&part->file->json);
    begin_text(copy, part);
    add_events(copy, part);
    trace_json_end_slices(&copy->json);
    add_notes(copy, snapshot);
    trace_json_add_last(&copy->json, part->code.image->program);
    end_text(copy, part);
    return true;
}

static void add_lost_trace(struct spool *whole, struct gzip_sum *sum, pid_t pid) {
    log_say("the trace of pid %d is lost: it cannot be read back: %s", pid, strerror(errno));
    char *event = formatted("{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"process_name\","
                            "\"args\":{\"name\":\"[lost]\"}}",
                            pid, pid);
    append_piece(whole, sum, event, strlen(event));
    free(event);
}

static void add_trace(struct spool *whole, struct gzip_sum *sum, const struct snapshot *snapshot,
                      bool is_only) {
    struct trace_file copy = {0};
    bool is_added = end_copy(&copy, snapshot);
    if (is_added && is_only) {
        struct spool unused = *whole;
        *whole = copy.spool;
        copy.spool = unused;
    } else if (is_added) {
        is_added = spool_append_spool(whole, &copy.spool, spool_size(opening(NULL)));
    }
    if (is_added)
        gzip_sum_append(sum, copy.sum);
    else
        add_lost_trace(whole, sum, snapshot->pid);
    spool_clear(&copy.spool);
}

struct spool trace_file_encode(const struct snapshot *first, const struct snapshot *end) {
    struct gzip_sum sum;
    struct spool whole = spool_of(NULL, 0);
    spool_append_spool(&whole, opening(&sum), 0);
    for (const struct snapshot *snapshot = first; snapshot != end; snapshot = snapshot->next) {
        if (snapshot != first)
            append_piece(&whole, &sum, ",\n", 2);
        add_trace(&whole, &sum, snapshot, first->next == end);
    }
    append_piece(&whole, &sum, "\n]}\n", 4);
    uint8_t trailer[GZIP_TRAILER_SIZE];
    gzip_trailer(sum, trailer);
    spool_append(&whole, trailer, sizeof trailer);
    return whole;
}

#include "preload/collector/output/delivery.h"

#include "preload/collector/base/log.h"
#include "preload/collector/output/output_folder.h"
#include "proto/array.h"
#include "proto/format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define MOST_WAITING_BYTES ((size_t)64 << 20)

enum { MOST_REMEMBERED_FILES = 65536, RECENT_STEMS = 1024 };

struct file {
    char *stem;
    enum kind kind;
    uint64_t interval;
    struct spool content;
    char *path; /* Once it is written. */
    struct file *next;
};

struct queue {
    struct file *first, *last;
    size_t count, bytes;
};

static struct queue waiting, interval_files;

static void push(struct queue *queue, struct file *file) {
    file->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = file;
    queue->last = file;
    queue->count++;
    queue->bytes += spool_size(&file->content);
}

static struct file *pop(struct queue *queue) {
    struct file *file = queue->first;
    if (file) {
        queue->first = file->next;
        queue->count--;
        queue->bytes -= spool_size(&file->content);
    }
    return file;
}

static void destroy(struct file *file) {
    if (!file)
        return;
    free(file->stem);
    spool_clear(&file->content);
    free(file->path);
    free(file);
}

void delivery_add(char *stem, enum kind kind, uint64_t interval, struct spool content) {
    struct file file = {stem, kind, interval, content, NULL, NULL};
    push(&waiting, XDUP(struct file, &file));
}

/* The copy that a stem last got, as far as that is remembered. Thousands of saved scopes may share
 * a name, and each would otherwise try all that are taken. */
static unsigned *last_copy_of(const char *stem) {
    static struct {
        uint64_t hash;
        unsigned copy;
    } recent[RECENT_STEMS];
    uint64_t hash = XXH3_64bits(stem, strlen(stem));
    size_t i = hash % RECENT_STEMS;
    if (recent[i].hash != hash)
        recent[i].copy = 1;
    recent[i].hash = hash;
    return &recent[i].copy;
}

/* Returns 0, or the error that stopped it. */
static int write_waiting(struct queue *written) {
    int folder = output_folder_open();
    if (folder < 0)
        return errno;
    int error = 0;
    while (waiting.first && !error) {
        struct file *file = waiting.first;
        /* The kinds of one window get the same name where they can. */
        unsigned *copy = last_copy_of(file->stem);
        char *suffix = concat(kind_table[file->kind].name, ".", kind_extension(file->kind), NULL);
        char *name = output_folder_write(folder, file->stem, suffix, copy, &file->content);
        if (name) {
            file->path = concat(output_folder_path(), "/", name, NULL);
            push(written, pop(&waiting));
        } else if (errno == EFBIG) { /* No later try would do better. */
            log_say("%s.%s is lost: its %zu bytes are more than `ulimit -f` allows", file->stem,
                    suffix, spool_size(&file->content));
            destroy(pop(&waiting));
        } else {
            error = errno;
        }
        free(name);
        free(suffix);
    }
    close(folder);
    return error;
}

/* Up to the dot before the kind. */
static int stem_length(const struct file *file) {
    return (int)(strlen(file->path) - strlen(kind_table[file->kind].name) - strlen("..") -
                 strlen(kind_extension(file->kind)));
}

static void describe(const struct queue *written, struct reply *reply) {
    const struct file *first = written->first;
    kind_set kinds = 0;
    bool share_stem = true;
    const struct file *trace = NULL;
    for (const struct file *file = first; file; file = file->next) {
        if (file->kind == KIND_TRACE)
            trace = file;
        else
            kinds |= 1u << file->kind;
        share_stem &= stem_length(file) == stem_length(first) &&
                      !memcmp(file->path, first->path, stem_length(first));
        reply_item(reply, "files");
        reply_text(reply, "path", file->path);
        reply_text(reply, "kind", kind_table[file->kind].name);
    }
    char names[KINDS_TEXT_SIZE];
    if (written->count == 1)
        reply_say(reply, "wrote %s", first->path);
    else if (trace && share_stem)
        reply_say(reply, "wrote %.*s.{%s}.pprof and %s", stem_length(first), first->path,
                  kinds_format(kinds, names), lbasename(trace->path));
    else if (first && share_stem)
        reply_say(reply, "wrote %.*s.{%s}.pprof", stem_length(first), first->path,
                  kinds_format(kinds, names));
    else if (first)
        reply_say(reply, "wrote %zu files in %s", written->count, output_folder_path());
}

static void report_failure(struct reply *reply, int error, bool is_last_try) {
    static int logged_error;
    static bool has_dropped;
    if (!error) {
        logged_error = 0;
        has_dropped = false;
        return;
    }
    char *text = formatted("cannot write to %s: %s; %s", output_folder_path(), strerror(error),
                           is_last_try ? "the profiles are lost"
                                       : "the profiles are kept, and written with the next ones");
    reply->failed = true;
    reply_text(reply, "error", text);
    if (error != logged_error || is_last_try)
        log_say("%s", text);
    logged_error = error;
    free(text);
    while (waiting.count > 1 && waiting.bytes > MOST_WAITING_BYTES) {
        destroy(pop(&waiting));
        if (!has_dropped)
            log_say("over %zu MiB of profiles are waiting; the oldest are dropped",
                    MOST_WAITING_BYTES >> 20);
        has_dropped = true;
    }
}

static void remember_interval_file(struct file *file) {
    spool_clear(&file->content);
    push(&interval_files, file);
    if (interval_files.count > MOST_REMEMBERED_FILES)
        destroy(pop(&interval_files));
}

size_t delivery_flush(struct reply *reply, bool is_last_try) {
    if (!waiting.first)
        return 0;
    struct queue written = {0};
    int error = write_waiting(&written);
    if (error && is_last_try && output_folder_fall_back(error))
        error = write_waiting(&written);
    report_failure(reply, error, is_last_try);
    describe(&written, reply);
    size_t count = written.count;
    for (struct file *file; (file = pop(&written));) {
        if (file->interval)
            remember_interval_file(file);
        else
            destroy(file);
    }
    while (is_last_try && waiting.first)
        destroy(pop(&waiting));
    return count;
}

void delivery_delete_intervals_before(uint64_t interval) {
    while (interval_files.first && interval_files.first->interval < interval) {
        struct file *file = pop(&interval_files);
        unlink(file->path);
        destroy(file);
    }
}

#include "preload/collector/output/writer.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/base/trial.h"
#include "preload/collector/output/delivery.h"
#include "preload/collector/output/output_folder.h"
#include "preload/collector/output/profile_builder.h"
#include "preload/collector/output/tree_totals.h"
#include "preload/collector/trace/trace_file.h"
#include "proto/format.h"
#include "proto/pprof_writer.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

/* Using the CPU counts as progress for this long on one profile. A damaged binary could keep the
 * symbolizer busy for ever. */
#define LONGEST_PROFILE_NS (30 * SECOND_NS)

enum { STACK_BYTES = 8 << 20 }; /* The demanglers recurse. */
enum { MOST_UNWRITTEN_INTERVALS = 4, MOST_UNANSWERED = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct batch *oldest, *newest; /* Those before `undone` are done. */
static struct batch *undone;
static clockid_t writer_clock;
static _Atomic int64_t profile_began_ns;
static atomic_bool is_in_trial; /* The work is on another process's clock. */

static size_t unwritten_intervals, unanswered;

/* Most programs never wait for a mutex, so advice on the other kinds is logged only for those who
 * picked them. It is in the profile either way. */
static void pass_on_advice(struct batch *batch, const struct snapshot *snapshot) {
    bool was_picked = !kinds_have(batch->kinds, KIND_CPU) || snapshot->kind == KIND_CPU;
    if (snapshot->advice && was_picked)
        reply_say(&batch->reply, "%s", snapshot->advice);
}

/* The snapshots that make one profile: from `first` up to `end`. */
struct part {
    enum kind kind;
    struct snapshot *first, *end;
};

static uint8_t *encode_here(const void *context, size_t *size) {
    const struct part *part = context;
    struct profile *profile = profile_for_kind(part->kind);
    for (const struct snapshot *snapshot = part->first; snapshot != part->end;
         snapshot = snapshot->next) {
        profile_began_ns = now_ns();
        frozen_code_begin_reading(&snapshot->code);
        profile_add_snapshot(profile, snapshot);
        frozen_code_end_reading(&snapshot->code);
    }
    uint8_t *bytes = pprof_encode(profile, size);
    profile_destroy(profile);
    return bytes;
}

static void give_up_detail(const struct part *part) {
    static bool is_logged;
    bool keeps_names = part->first->symbols == SYMBOLS_FULL;
    for (struct snapshot *snapshot = part->first; snapshot != part->end;
         snapshot = snapshot->next) {
        snapshot->symbols = keeps_names ? SYMBOLS_NAMES : SYMBOLS_NONE;
        snapshot_comment(snapshot,
                         COMMENT_NOTE "%s are left out, for want of memory under `ulimit -v`",
                         keeps_names ? "lines and inlined calls" : "function names");
    }
    if (!is_logged)
        log_say("`ulimit -v` leaves too little memory for all symbols; each profile's notes say "
                "what is left out");
    is_logged = true;
}

static uint8_t *encode_profile(const struct part *part, size_t *size) {
    while (budget_memory_is_short() && part->first && part->first->symbols != SYMBOLS_NONE) {
        profile_began_ns = now_ns();
        is_in_trial = true;
        uint8_t *bytes = trial_run(encode_here, part, size);
        is_in_trial = false;
        if (bytes)
            return bytes;
        give_up_detail(part);
    }
    return encode_here(part, size);
}

static struct spool encode(const struct part *part) {
    profile_began_ns = now_ns();
    if (part->kind == KIND_TRACE)
        return trace_file_encode(part->first, part->end);
    size_t size;
    uint8_t *bytes = encode_profile(part, &size);
    return spool_of(bytes, size);
}

static void answer_fetch(struct batch *batch) {
    struct spool content =
        encode(&(struct part){__builtin_ctz(batch->kinds), batch->snapshots, NULL});
    struct spool in_memory = spool_of(NULL, 0);
    if (!spool_append_spool(&in_memory, &content, 0))
        reply_fail(&batch->reply, "what was recorded cannot be read back: %s", strerror(errno));
    spool_clear(&content);
    batch->reply.data = in_memory.bytes;
    batch->reply.data_size = in_memory.memory_size;
    if (batch->snapshots && !batch->snapshots->next)
        pass_on_advice(batch, batch->snapshots);
}

static void add_to_tree_totals(struct batch *batch) {
    size_t size;
    uint8_t *news =
        encode_profile(&(struct part){__builtin_ctz(batch->kinds), batch->snapshots, NULL}, &size);
    tree_totals_enter(batch, news, size);
}

static void write_files(struct batch *batch) {
    for (struct snapshot *snapshot = batch->snapshots; snapshot; snapshot = snapshot->next) {
        char program[FILE_NAME_PART_SIZE];
        text_to_file_name_part(program, snapshot->code.image->program);
        delivery_add(formatted("%s.%d.%s", program, snapshot->pid, batch->name), snapshot->kind,
                     batch->interval,
                     encode(&(struct part){snapshot->kind, snapshot, snapshot->next}));
    }
    batch->file_count = delivery_flush(&batch->reply, batch->is_last);
    if (batch->keep && batch->interval > batch->keep && batch->file_count)
        delivery_delete_intervals_before(batch->interval - batch->keep + 1);
}

/* A shell or a launcher has few samples of its own, and that is as it should be. */
static void mention_the_rest(struct batch *batch) {
    static size_t unmentioned_files;
    if (!batch->caller) {
        unmentioned_files += batch->interval ? 0 : batch->file_count;
        return;
    }
    bool has_one_host = !unmentioned_files;
    for (const struct snapshot *snapshot = batch->snapshots; snapshot; snapshot = snapshot->next)
        has_one_host &= snapshot->pid == batch->snapshots->pid;
    for (const struct snapshot *snapshot = batch->snapshots; snapshot; snapshot = snapshot->next)
        if (has_one_host)
            pass_on_advice(batch, snapshot);
    if (unmentioned_files)
        reply_say(&batch->reply, "processes that ended earlier have %zu file%s in %s",
                  unmentioned_files, unmentioned_files == 1 ? "" : "s", output_folder_path());
    else if (!batch->snapshots && !batch->awaited_by && !batch->is_last)
        reply_say(&batch->reply,
                  "no process recorded anything in %s, so no file was written; "
                  "record for longer, or under load",
                  batch->name);
    unmentioned_files = 0;
}

static void carry_out(struct batch *batch) {
    profile_began_ns = now_ns();
    if (batch->to_prepare) {
        object_prepare(batch->to_prepare->object, batch->with_lines);
    } else if (batch->trace_part) {
        trace_part_write(batch->trace_part);
    } else if (batch->is_for_tree_totals) {
        add_to_tree_totals(batch);
    } else if (batch->is_fetch) {
        answer_fetch(batch);
    } else {
        write_files(batch);
        mention_the_rest(batch);
    }
}

static void *work(void *unused) {
    (void)unused;
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!undone)
            pthread_cond_wait(&has_work, &lock);
        struct batch *batch = undone;
        pthread_mutex_unlock(&lock);
        carry_out(batch);
        pthread_mutex_lock(&lock);
        undone = batch->next;
        loop_wake();
    }
    return NULL;
}

bool writer_start(void) {
    pthread_t thread;
    return budget_start_thread(work, NULL, STACK_BYTES, &thread) == 0 &&
           pthread_getcpuclockid(thread, &writer_clock) == 0;
}

void writer_submit(struct batch *batch) {
    if (batch->awaited_by)
        batch->awaited_by->unwritten_batches++;
    else if (batch->interval)
        unwritten_intervals++;
    unanswered += batch->caller != NULL;
    pthread_mutex_lock(&lock);
    *(oldest ? &newest->next : &oldest) = batch;
    newest = batch;
    if (!undone)
        undone = batch;
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
}

static void finish(struct batch *batch) {
    if (batch->caller)
        caller_answer(batch->caller, &batch->reply);
    reply_clear(&batch->reply);
    if (batch->awaited_by)
        batch->awaited_by->unwritten_batches--;
    else if (batch->interval)
        unwritten_intervals--;
    unanswered -= batch->caller != NULL;
    if (batch->to_prepare)
        binary_release(batch->to_prepare);
    trace_part_destroy(batch->trace_part);
    for (struct snapshot *snapshot; (snapshot = batch->snapshots);) {
        batch->snapshots = snapshot->next;
        snapshot_destroy(snapshot);
    }
    free(batch);
}

void writer_collect(void) {
    for (;;) {
        pthread_mutex_lock(&lock);
        struct batch *batch = oldest == undone ? NULL : oldest;
        if (batch)
            oldest = batch->next;
        pthread_mutex_unlock(&lock);
        if (!batch)
            return;
        finish(batch);
    }
}

void writer_prepare_symbols(void) {
    bool is_worthwhile = run.settings.symbols != SYMBOLS_NONE && !budget_memory_is_short();
    struct binary *binary = is_worthwhile && writer_is_idle() ? binary_take_unprepared() : NULL;
    if (!binary)
        return;
    struct batch *batch = batch_create("", 0, 0);
    batch->to_prepare = binary;
    batch->with_lines = run.settings.symbols == SYMBOLS_FULL;
    writer_submit(batch);
}

void writer_submit_trace_part(struct trace_part *part) {
    struct batch *batch = batch_create("", 0, 0);
    batch->trace_part = part;
    writer_submit(batch);
}

bool writer_is_idle(void) {
    return !oldest;
}

bool writer_is_behind(void) {
    return unwritten_intervals >= MOST_UNWRITTEN_INTERVALS;
}

bool writer_is_swamped(void) {
    return unanswered >= MOST_UNANSWERED;
}

bool writer_has_progressed(void) {
    static int64_t last_cpu_ns;
    int64_t before_ns = last_cpu_ns;
    last_cpu_ns = clock_ns(writer_clock);
    return writer_is_idle() || ((is_in_trial || last_cpu_ns != before_ns) &&
                                now_ns() - profile_began_ns < LONGEST_PROFILE_NS);
}

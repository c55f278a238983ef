#include "cli/report/thread_dump.h"

#include "cli/complain.h"
#include "cli/report/input.h"
#include "cli/report/sample_labels.h"
#include "preload/control/text.h"
#include "proto/array.h"
#include "proto/pprof_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct thread {
    const struct profile_sample *sample;
    int64_t pid, tid, holder_tid;
    const char *name, *state, *wait, *lock;
    struct thread *holder;
    const struct thread *reached_from; /* By the search for cycles. */
};

static struct profile_label label_of(const struct profile *profile,
                                     const struct profile_sample *sample, const char *key) {
    const struct profile_label *label = sample_label(sample, profile_find_string(profile, key));
    return label ? *label : (struct profile_label){0};
}

static struct thread read_thread(const struct profile *profile,
                                 const struct profile_sample *sample) {
    return (struct thread){
        .sample = sample,
        .pid = label_of(profile, sample, "pid").number,
        .tid = label_of(profile, sample, "tid").number,
        .holder_tid = label_of(profile, sample, "holder").number,
        .name = profile->strings[label_of(profile, sample, "thread").text],
        .state = profile->strings[label_of(profile, sample, "state").text],
        .wait = profile->strings[label_of(profile, sample, "wait").text],
        .lock = profile->strings[label_of(profile, sample, "lock").text],
    };
}

static int by_process(const void *left, const void *right) {
    const struct thread *a = left, *b = right;
    return a->pid != b->pid ? ARRAY_ORDER(a->pid, b->pid) : ARRAY_ORDER(a->tid, b->tid);
}

/* A mutex that processes share may be held in another. */
static void link_holders(struct thread *threads, size_t count) {
    for (struct thread *waiter = threads; waiter < threads + count; waiter++)
        for (size_t i = 0; waiter->holder_tid && i < count && !waiter->holder; i++)
            if (threads[i].tid == waiter->holder_tid)
                waiter->holder = &threads[i];
}

static void print_name(FILE *out, int64_t tid, const struct thread *thread) {
    fprintf(out, "thread %" PRId64, tid);
    if (thread && *thread->name) {
        fputs(" (", out);
        text_print(out, thread->name);
        fputc(')', out);
    }
}

static void print_wait(FILE *out, const struct thread *thread) {
    bool is_join = !strcmp(thread->wait, "join");
    fputs("waits for ", out);
    if (is_join) {
        fputs(thread->holder_tid ? "the end of " : "the end of a thread", out);
    } else {
        text_print(out, thread->wait);
        fputc(' ', out);
        text_print(out, thread->lock);
        fputs(thread->holder_tid ? ", held by " : "", out);
    }
    if (thread->holder_tid)
        print_name(out, thread->holder_tid, thread->holder);
}

static void print_location(FILE *out, const struct profile *profile,
                           const struct profile_location *location) {
    if (!location->line_count)
        fprintf(out, "    0x%" PRIx64 "\n", location->address);
    for (size_t i = 0; i < location->line_count; i++) {
        const struct profile_line *line = &location->lines[i];
        const struct profile_function *function = &profile->functions[line->function_id - 1];
        fputs("    ", out);
        text_print(out, profile->strings[function->name]);
        if (function->filename && line->line) {
            fputs("  ", out);
            text_print(out, lbasename(profile->strings[function->filename]));
            fprintf(out, ":%" PRId64, line->line);
        }
        fputc('\n', out);
    }
}

static void print_thread(FILE *out, const struct profile *profile, const struct thread *thread) {
    print_name(out, thread->tid, thread);
    fputs(*thread->state ? ": " : "", out);
    text_print(out, thread->state);
    if (*thread->wait) {
        fputs("; ", out);
        print_wait(out, thread);
    }
    fputc('\n', out);
    for (size_t i = 0; i < thread->sample->location_count; i++)
        print_location(out, profile, &profile->locations[thread->sample->location_ids[i] - 1]);
    fputc('\n', out);
}

/* A thread waits for one other at most, so a path from `first` ends, joins an older path, or comes
 * back to itself. */
static void print_deadlock_from(FILE *out, struct thread *first) {
    struct thread *thread = first;
    for (; thread && !thread->reached_from; thread = thread->holder)
        thread->reached_from = first;
    if (!thread || thread->reached_from != first)
        return;
    fputs("deadlock:\n", out);
    const struct thread *member = thread;
    do {
        fputs("    ", out);
        print_name(out, member->tid, member);
        fputc(' ', out);
        print_wait(out, member);
        fputc('\n', out);
    } while ((member = member->holder) != thread);
    fputc('\n', out);
}

static void print_notes(FILE *out, const struct profile *profile) {
    for (size_t i = 0; i < profile->comment_count; i++) {
        if (!comment_after(profile, i, COMMENT_NOTE))
            continue;
        text_print(out, profile->strings[profile->comments[i]]);
        fputc('\n', out);
    }
}

static bool names_threads(const struct profile *profile) {
    for (size_t i = 0; i < profile->sample_count; i++)
        if (label_of(profile, &profile->samples[i], "tid").number)
            return true;
    return !profile->sample_count;
}

bool thread_dump_print(const uint8_t *bytes, size_t size, FILE *out) {
    char *error;
    struct profile *profile = pprof_decode(bytes, size, &error);
    if (!profile) {
        complain("the thread dump: %s", error);
        free(error);
        return false;
    }
    if (!names_threads(profile)) { /* As from a Go program. */
        profile_destroy(profile);
        return complain("this dump only counts stacks; read it with `prof top --kind threads`");
    }
    size_t count = profile->sample_count;
    struct thread *threads = XNEWVEC(struct thread, count + 1);
    for (size_t i = 0; i < count; i++)
        threads[i] = read_thread(profile, &profile->samples[i]);
    qsort(threads, count, sizeof *threads, by_process);
    link_holders(threads, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && threads[end].pid == threads[first].pid)
            end++;
        fprintf(out, "process %" PRId64 ", %zu thread%s\n\n", threads[first].pid, end - first,
                end - first == 1 ? "" : "s");
        for (size_t i = first; i < end; i++)
            print_thread(out, profile, &threads[i]);
    }
    for (size_t i = 0; i < count; i++)
        print_deadlock_from(out, &threads[i]);
    print_notes(out, profile);
    free(threads);
    profile_destroy(profile);
    return true;
}

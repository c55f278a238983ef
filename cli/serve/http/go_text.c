#include "cli/serve/http/go_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/report/sample_labels.h"
#include "cli/serve/http/regroup.h"
#include "preload/control/text.h"
#include "proto/array.h"

enum { DEBUG_EACH_THREAD = 2 };

/* Every kind has a count, or a count and an amount; heap has two such pairs, in use last. */
typedef void values_printer(FILE *out, const int64_t *values, size_t count);

static void print_memory(FILE *out, const int64_t *values, size_t count) {
    fprintf(out, "%" PRId64 ": %" PRId64 " [%" PRId64 ": %" PRId64 "]", values[count - 2],
            values[count - 1], values[0], values[1]);
}

static void print_delay(FILE *out, const int64_t *values, size_t count) {
    (void)count;
    fprintf(out, "%" PRId64 " %" PRId64, values[1], values[0]);
}

static void print_count(FILE *out, const int64_t *values, size_t count) {
    (void)count;
    fprintf(out, "%" PRId64, values[0]);
}

/* The values are estimates already, so the headers give the rates that a reader does not scale:
 * one sample a byte (Go writes twice the rate), and every contention. */
static const struct form {
    const char *header, *after_totals; /* The second is NULL if there are no totals. */
    values_printer *print_values;
} forms[SOURCE_COUNT] = {
    [SOURCE_HEAP] = {"heap profile: ", " @ heap/2\n", print_memory},
    [SOURCE_PEAK] = {"heap profile: ", " @ heap/2\n", print_memory},
    [SOURCE_MUTEX] = {"--- mutex:\ncycles/second=1000000000\nsampling period=1\n", NULL,
                      print_delay},
    [SOURCE_BLOCK] = {"--- contention:\ncycles/second=1000000000\n", NULL, print_delay},
    [SOURCE_THREADS] = {"goroutine profile: total ", "\n", print_count},
    [SOURCE_THREADCREATE] = {"threadcreate profile: total ", "\n", print_count},
};

static void print_frame(FILE *out, const struct profile *profile, const struct profile_line *line,
                        const char *after_name) {
    const struct profile_function *function = &profile->functions[line->function_id - 1];
    text_print(out, profile->strings[function->name]);
    fputs(after_name, out);
    text_print(out, function->filename ? profile->strings[function->filename] : "?");
    fprintf(out, ":%" PRId64 "\n", line->line);
}

static void print_record_stack(FILE *out, const struct profile *profile,
                               const struct profile_sample *sample) {
    fputs(" @", out);
    /* Readers take these for return addresses, and subtract 1. */
    for (size_t i = 0; i < sample->location_count; i++)
        fprintf(out, " 0x%" PRIx64, profile->locations[sample->location_ids[i] - 1].address + 1);
    fputc('\n', out);
    for (size_t i = 0; i < sample->location_count; i++) {
        const struct profile_location *location = &profile->locations[sample->location_ids[i] - 1];
        if (!location->line_count)
            fprintf(out, "#\t0x%" PRIx64 "\n", location->address);
        for (size_t j = 0; j < location->line_count; j++) {
            fprintf(out, "#\t0x%" PRIx64 "\t", location->address);
            print_frame(out, profile, &location->lines[j], "\t");
        }
    }
    fputc('\n', out);
}

static int by_last_column_down(const void *a, const void *b, void *context) {
    const struct profile *profile = context;
    const struct profile_sample *first = a, *second = b;
    size_t column = profile->sample_type_count - 1;
    return ARRAY_ORDER(second->values[column], first->values[column]);
}

static void print_records(FILE *out, struct profile *profile, const struct form *form) {
    size_t columns = profile->sample_type_count;
    int64_t *totals = XCNEWVEC(int64_t, columns);
    for (size_t i = 0; i < profile->sample_count; i++)
        for (size_t column = 0; column < columns; column++)
            totals[column] = profile_value_sum(totals[column], profile->samples[i].values[column]);
    fputs(form->header, out);
    if (form->after_totals) {
        form->print_values(out, totals, columns);
        fputs(form->after_totals, out);
    }
    free(totals);
    if (profile->sample_count)
        qsort_r(profile->samples, profile->sample_count, sizeof *profile->samples,
                by_last_column_down, profile);
    for (size_t i = 0; i < profile->sample_count; i++) {
        form->print_values(out, profile->samples[i].values, columns);
        print_record_stack(out, profile, &profile->samples[i]);
    }
}

static void print_thread(FILE *out, const struct profile *profile,
                         const struct profile_sample *sample) {
    profile_string tid = profile_find_string(profile, "tid"),
                   state = profile_find_string(profile, "state");
    fprintf(out, "goroutine %" PRId64 " [%s", sample_number(sample, tid),
            profile->strings[sample_text(sample, state)]);
    for (const struct profile_label *label = sample->labels;
         label < sample->labels + sample->label_count; label++) {
        if (label->key == tid || label->key == state)
            continue;
        fputs(", ", out);
        text_print(out, profile->strings[label->key]);
        fputc('=', out);
        if (label->text)
            text_print(out, profile->strings[label->text]);
        else
            fprintf(out, "%" PRId64, label->number);
    }
    fputs("]:\n", out);
    for (size_t i = 0; i < sample->location_count; i++) {
        const struct profile_location *location = &profile->locations[sample->location_ids[i] - 1];
        if (!location->line_count)
            fprintf(out, "0x%" PRIx64 "\n\t?:0\n", location->address);
        for (size_t j = 0; j < location->line_count; j++)
            print_frame(out, profile, &location->lines[j], "\n\t");
    }
    fputc('\n', out);
}

void go_text_print(FILE *out, struct profile *profile, enum kind kind, int64_t debug) {
    if (kind == KIND_THREADS && debug >= DEBUG_EACH_THREAD) {
        for (size_t i = 0; i < profile->sample_count; i++)
            print_thread(out, profile, &profile->samples[i]);
        return;
    }
    struct profile *grouped = regroup_by_stack(profile);
    print_records(out, grouped, &forms[kind_table[kind].source]);
    profile_destroy(grouped);
}

#include "cli/report/function_totals.h"

#include <stdlib.h>
#include <string.h>

#include "proto/array.h"

struct frame_sums frame_sums_create(size_t id_bound) {
    return (struct frame_sums){.by_id = XCNEWVEC(struct function_total, id_bound),
                               .seen = XNEWVEC(uint32_t, id_bound),
                               .last_stack = XCNEWVEC(size_t, id_bound)};
}

void frame_sums_add(struct frame_sums *sums, struct frame_list stack, int64_t value) {
    size_t this_stack = ++sums->stack_count;
    for (size_t depth = 0; depth < stack.count; depth++) {
        uint32_t id = stack.ids[depth];
        struct function_total *sum = &sums->by_id[id];
        if (sums->last_stack[id] == 0)
            sums->seen[sums->seen_count++] = sum->frame_id = id;
        if (depth == 0)
            sum->flat = profile_value_sum(sum->flat, value);
        if (sums->last_stack[id] != this_stack)
            sum->cum = profile_value_sum(sum->cum, value);
        sums->last_stack[id] = this_stack;
    }
}

void frame_sums_free(struct frame_sums *sums) {
    free(sums->by_id);
    free(sums->seen);
    free(sums->last_stack);
}

int larger_first(int64_t a, int64_t b) {
    return ARRAY_ORDER(profile_value_magnitude(b), profile_value_magnitude(a));
}

struct sorting {
    const struct frames *frames;
    enum function_order order;
};

static int compare_rows(const void *left, const void *right, void *context) {
    const struct sorting *sorting = context;
    const struct function_total *a = left, *b = right;
    int by_flat = larger_first(a->flat, b->flat), by_cum = larger_first(a->cum, b->cum);
    if (by_cum && (sorting->order == ORDER_BY_CUM || !by_flat))
        return by_cum;
    if (by_flat)
        return by_flat;
    const struct frame *frames = sorting->frames->items;
    int by_name = strcmp(frames[a->frame_id].name, frames[b->frame_id].name);
    return by_name ? by_name : ARRAY_ORDER(a->frame_id, b->frame_id);
}

struct function_totals function_totals_take(struct frame_sums *sums, const struct frames *frames,
                                            enum function_order order) {
    struct function_totals totals = {XNEWVEC(struct function_total, sums->seen_count), 0};
    for (size_t i = 0; i < sums->seen_count; i++) {
        struct function_total *sum = &sums->by_id[sums->seen[i]];
        if (sum->flat != 0 || sum->cum != 0)
            totals.rows[totals.count++] = *sum;
        *sum = (struct function_total){0};
        sums->last_stack[sums->seen[i]] = 0;
    }
    sums->seen_count = 0;
    qsort_r(totals.rows, totals.count, sizeof *totals.rows, compare_rows,
            &(struct sorting){frames, order});
    return totals;
}

struct function_totals function_totals_compute(const struct profile *profile, int column,
                                               struct frames *frames, enum function_order order) {
    struct frame_sums sums = frame_sums_create(frames->count);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        frame_sums_add(&sums, frames_of_sample(frames, sample), sample->values[column]);
    }
    struct function_totals totals = function_totals_take(&sums, frames, order);
    frame_sums_free(&sums);
    return totals;
}

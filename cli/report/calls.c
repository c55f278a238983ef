#include "cli/report/calls.h"

#include <stdlib.h>

#include "cli/report/function_totals.h"
#include "proto/array.h"
#include "proto/pair_index.h"

static int compare_calls(const void *left, const void *right) {
    const struct call *a = left, *b = right;
    int by_value = larger_first(a->value, b->value), by_caller = ARRAY_ORDER(a->caller, b->caller);
    return by_value ? by_value : by_caller ? by_caller : ARRAY_ORDER(a->callee, b->callee);
}

static struct call *find_call(struct calls *calls, struct pair_index *index, uint32_t caller,
                              uint32_t callee) {
    size_t place = pair_index_add(index, caller, callee);
    if (place == calls->count)
        ARRAY_APPEND(calls->items, calls->count,
                     ((struct call){.caller = caller, .callee = callee}));
    return &calls->items[place];
}

static void drop_zeros_and_sort(struct calls *calls) {
    size_t count = 0;
    for (size_t i = 0; i < calls->count; i++)
        if (calls->items[i].value != 0)
            calls->items[count++] = calls->items[i];
    calls->count = count;
    if (count > 0)
        qsort(calls->items, count, sizeof *calls->items, compare_calls);
}

struct calls calls_compute(const struct profile *profile, int column, struct frames *frames,
                           const bool *is_kept) {
    struct calls calls = {0};
    struct pair_index index = {0};
    for (size_t i = 0; i < profile->sample_count; i++) {
        struct frame_list stack = frames_of_sample(frames, &profile->samples[i]);
        const uint32_t *callee = NULL;
        for (size_t depth = 0; depth < stack.count; depth++) {
            const uint32_t *id = &stack.ids[depth];
            if (is_kept && !is_kept[*id])
                continue;
            if (callee && *callee != *id) {
                struct call *call = find_call(&calls, &index, *id, *callee);
                if (call->last_sample != i + 1)
                    call->value =
                        profile_value_sum(call->value, profile->samples[i].values[column]);
                call->last_sample = i + 1;
                call->is_direct |= callee + 1 == id;
            }
            callee = id;
        }
    }
    pair_index_free(&index);
    drop_zeros_and_sort(&calls);
    return calls;
}

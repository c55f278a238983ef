#include "cli/report/filter.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/frames.h"
#include "preload/control/problem.h"

enum { HAS_FOCUS = 1, HAS_IGNORED = 2 };

struct wanted_label {
    const char *key_text, *value; /* The key ends at its '='. */
    profile_string key;
    bool is_number;
    int64_t number;
};

struct test {
    const struct filter *filter;
    const struct profile *profile;
    struct span_keys keys;
    uint8_t *location_marks; /* By id. */
    struct wanted_label *labels;
    struct nesting nesting;
};

const char *filter_take_label(void *labels, char *text) {
    return *text != '=' && strchr(text, '=') ? take_word(labels, text) : "KEY=VALUE";
}

const char *filter_take_span(void *span, char *text) {
    char *end;
    *(int64_t *)span = strtoll(text, &end, 10);
    return *(int64_t *)span > 0 && !*end ? NULL : "a span's number, as prof spans shows it";
}

const char *filter_take_frames(void *range, char *text) {
    struct frame_range *frames = range;
    char *end;
    frames->first = frames->last = strtoll(text, &end, 10);
    if (*end == '-')
        frames->last = strtoll(end + 1, &end, 10);
    bool is_valid = frames->first > 0 && frames->last >= frames->first && !*end;
    return is_valid ? NULL : "a frame's number, from 1, or a range such as 10-20";
}

bool filter_is_set(const struct filter *filter) {
    return filter->focus.count || filter->ignore.count || filter->labels.count ||
           filter->scopes.count || filter->span || filter->frames.first;
}

static void mark_locations(struct test *test, const struct words *regexes, uint8_t mark) {
    if (regexes->count == 0)
        return;
    struct frames frames = frames_create(test->profile, FRAMES_BY_FUNCTION);
    for (size_t i = 0; i < regexes->count; i++) {
        bool *matches = frames_matching(&frames, regexes->items[i]);
        for (uint32_t id = 1; id <= test->profile->location_count; id++) {
            struct frame_list inlined = frames_of_location(&frames, id);
            for (size_t j = 0; j < inlined.count; j++)
                test->location_marks[id] |= matches[inlined.ids[j]] ? mark : 0;
        }
        free(matches);
    }
    frames_free(&frames);
}

static struct wanted_label parse_label(const struct profile *profile, const char *pair) {
    char *key = xstrndup(pair, strcspn(pair, "=")), *end;
    struct wanted_label label = {pair, strchr(pair, '=') + 1,
                                 .key = profile_find_string(profile, key)};
    free(key);
    label.number = strtoll(label.value, &end, 10);
    label.is_number = end != label.value && !*end;
    return label;
}

static bool passes_stack(const struct test *test, const struct profile_sample *sample) {
    uint8_t marks = test->filter->focus.count ? 0 : HAS_FOCUS;
    for (uint32_t i = 0; i < sample->location_count; i++)
        marks |= test->location_marks[sample->location_ids[i]];
    return marks == HAS_FOCUS;
}

static bool has_label(const struct test *test, const struct profile_sample *sample,
                      const struct wanted_label *wanted) {
    const struct profile_label *label = sample_label(sample, wanted->key);
    if (!label)
        return !*wanted->value;
    return label->text ? !strcmp(test->profile->strings[label->text], wanted->value)
                       : wanted->is_number && label->number == wanted->number;
}

static bool passes_labels(const struct test *test, const struct profile_sample *sample) {
    const struct wanted_label *first = test->labels, *end = first + test->filter->labels.count;
    for (const struct wanted_label *label = first; label < end; label++) {
        bool has_one = false;
        for (const struct wanted_label *other = first; other < end && !has_one; other++)
            has_one = !strncmp(label->key_text, other->key_text, label->value - label->key_text) &&
                      has_label(test, sample, other);
        if (!has_one)
            return false;
    }
    return true;
}

static bool passes_scopes(const struct test *test, const struct profile_sample *sample) {
    const struct words *names = &test->filter->scopes;
    const char **strings = test->profile->strings;
    for (size_t i = 0; i < names->count; i++)
        if (!strcmp(names->items[i], strings[sample_text(sample, test->keys.scope)]) ||
            !strcmp(names->items[i], strings[sample_text(sample, test->keys.root_scope)]))
            return true;
    return names->count == 0;
}

const char *filter_nearest_scope(const struct profile *profile, const char *name) {
    struct span_keys keys = span_keys_of(profile);
    bool *is_scope = XCNEWVEC(bool, profile->string_count);
    for (size_t i = 0; i < profile->sample_count; i++) {
        is_scope[sample_text(&profile->samples[i], keys.scope)] = true;
        is_scope[sample_text(&profile->samples[i], keys.root_scope)] = true;
    }
    struct suggestion suggestion = {.typed = name};
    bool is_known = false;
    for (size_t i = 1; i < profile->string_count && !is_known; i++) {
        if (!is_scope[i])
            continue;
        is_known = !strcmp(profile->strings[i], name);
        suggestion_offer(&suggestion, profile->strings[i]);
    }
    free(is_scope);
    return is_known ? NULL : suggestion.nearest;
}

bool filter_is_in_spans(const struct filter *filter, const struct nesting *nesting,
                        const struct span_keys *keys, const struct profile_sample *sample) {
    int64_t frame = sample_number(sample, keys->frame);
    if (filter->frames.first && (frame < filter->frames.first || frame > filter->frames.last))
        return false;
    if (!filter->span)
        return true;
    struct enclosing_scopes around = nesting_around(nesting, keys, sample);
    for (size_t i = 0; i < around.count; i++)
        if (around.spans[i] == filter->span)
            return true;
    return false;
}

static bool passes(struct profile_sample *sample, void *context) {
    const struct test *test = context;
    return passes_stack(test, sample) && passes_labels(test, sample) &&
           passes_scopes(test, sample) &&
           filter_is_in_spans(test->filter, &test->nesting, &test->keys, sample);
}

void filter_apply(const struct filter *filter, struct profile *profile,
                  const struct profile *spans) {
    struct test test = {
        .filter = filter,
        .profile = profile,
        .keys = span_keys_of(profile),
        .location_marks = XCNEWVEC(uint8_t, profile->location_count + 1),
        .labels = XNEWVEC(struct wanted_label, filter->labels.count),
        .nesting = nesting_create(spans),
    };
    mark_locations(&test, &filter->focus, HAS_FOCUS);
    mark_locations(&test, &filter->ignore, HAS_IGNORED);
    for (size_t i = 0; i < filter->labels.count; i++)
        test.labels[i] = parse_label(profile, filter->labels.items[i]);
    profile_keep_samples(profile, passes, &test);
    free(test.location_marks);
    free(test.labels);
    nesting_free(&test.nesting);
}

void filter_free(struct filter *filter) {
    free(filter->focus.items);
    free(filter->ignore.items);
    free(filter->scopes.items);
    free(filter->labels.items);
}

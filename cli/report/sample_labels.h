/* Reads the labels of samples. Keys are looked up once, with profile_find_string. */
#pragma once

#include "proto/profile.h"

/* Marks the samples of a difference that came from its base, as pprof's -diff_base does. */
#define BASE_LABEL "pprof::base"

/* NULL if the sample has no such label, as is always so for the key 0. */
static inline const struct profile_label *sample_label(const struct profile_sample *sample,
                                                       profile_string key) {
    for (uint32_t i = 0; key && i < sample->label_count; i++)
        if (sample->labels[i].key == key)
            return &sample->labels[i];
    return NULL;
}

/* 0 if there is none. */
static inline int64_t sample_number(const struct profile_sample *sample, profile_string key) {
    const struct profile_label *label = sample_label(sample, key);
    return label ? label->number : 0;
}

/* 0, the empty string, if there is none. */
static inline profile_string sample_text(const struct profile_sample *sample, profile_string key) {
    const struct profile_label *label = sample_label(sample, key);
    return label ? label->text : 0;
}

/* The keys that say where a sample was taken. */
struct span_keys {
    profile_string pid, tid, thread, scope, span, root_scope, root_span, parent_span, frame, start;
};

static inline struct span_keys span_keys_of(const struct profile *profile) {
#define KEY(name) .name = profile_find_string(profile, #name)
    return (struct span_keys){KEY(pid),   KEY(tid),        KEY(thread),    KEY(scope),
                              KEY(span),  KEY(root_scope), KEY(root_span), KEY(parent_span),
                              KEY(frame), KEY(start)};
#undef KEY
}

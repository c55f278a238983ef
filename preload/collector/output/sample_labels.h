/* The labels of a snapshot's samples. Runs on the writer's thread. */
#pragma once

#include "preload/collector/windows/snapshot.h"
#include "proto/profile.h"

struct sample_labels {
    struct profile_label list[2 * MOST_LABELS + OWN_LABEL_COUNT];
    uint32_t count;

    struct profile *profile;
    profile_string keys[OWN_LABEL_COUNT], count_unit, time_unit;
    struct profile_label from_settings[MOST_LABELS];
    size_t settings_count;
    pid_t pid; /* 0 if it is left out. */
};

void sample_labels_prepare(struct sample_labels *labels, struct profile *profile,
                           const struct snapshot *snapshot);

/* These fill `list`. `lock_name` is 0 for none. */
void sample_labels_of_key(struct sample_labels *labels, const struct sample_key *key,
                          profile_string lock_name);
void sample_labels_of_span(struct sample_labels *labels, const struct span_row *span);

/* Names and labels as a store takes them. It makes a series of every set of labels, and refuses
 * uploads once there are a few thousand. */
#pragma once

#include "cli/options.h"
#include "proto/profile.h"

/* With the store's own ten, that makes the 30 labels that a series may have. */
enum { MOST_FIXED_LABELS = 12, MOST_SAMPLE_KEYS = 8, MOST_VALUES_OF_KEY = 100 };

/* SERVICE{KEY=VALUE,...}, from malloc. Complains and returns NULL if that cannot hold the text. */
char *series_name(const char *service, const struct words *labels);

/* The labels that samples have had so far. Starts zeroed but for the first two members. */
struct series {
    const struct words *fixed_labels; /* KEY=VALUE. A sample's own label does not replace one. */
    const struct words *kept_keys;    /* Of those that are left out by default. */
    struct series_key {
        char *name, *values[MOST_VALUES_OF_KEY];
        size_t value_count;
        bool is_full;
    } keys[MOST_SAMPLE_KEYS];
    size_t key_count;
    bool is_full;
};

/* The labels that a sample of `from` is to have in `into`. Returns how many. */
uint32_t series_pick_labels(struct series *series, struct profile *into, const struct profile *from,
                            const struct profile_sample *sample,
                            struct profile_label labels[MOST_SAMPLE_KEYS]);

void series_clear(struct series *series);

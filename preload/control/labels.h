/* The `labels` setting: key=value pairs separated by commas.
 * Allocates nothing; may be called anywhere but in a signal handler, a host's start-up included. */
#pragma once

#include "preload/control/problem.h"

enum { LABELS_TEXT_SIZE = 1024, MOST_LABELS = 16 };

struct labels {
    size_t count;
    struct {
        const char *key, *value; /* They point into `storage`. */
    } pairs[MOST_LABELS];
    char storage[LABELS_TEXT_SIZE];
};

/* Refuses reserved and repeated keys, and empty keys and values. "" is no labels. */
bool labels_parse(const char *text, struct labels *labels, struct problem *problem);

bool label_key_is_reserved(const char *key);

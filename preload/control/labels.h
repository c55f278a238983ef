/* The `labels` setting: key=value pairs separated by commas.
 * Allocates nothing; may be called anywhere but in a signal handler, a host's start-up included. */
#pragma once

#include "preload/control/problem.h"

enum { LABELS_TEXT_SIZE = 1024, MOST_LABELS = 16 };

/* Those that libprof sets itself. Their keys are reserved. */
enum own_label {
    LABEL_PID,
    LABEL_THREAD,
    LABEL_TID,
    LABEL_LOCK,
    LABEL_WAIT,
    LABEL_STATE,
    LABEL_HOLDER,
    LABEL_SCOPE,
    LABEL_SPAN,
    LABEL_ROOT_SCOPE,
    LABEL_ROOT_SPAN,
    LABEL_PARENT_SPAN,
    LABEL_FRAME,
    LABEL_START,
    LABEL_BUCKET,
    OWN_LABEL_COUNT,
};

extern const char *const own_label_keys[OWN_LABEL_COUNT];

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

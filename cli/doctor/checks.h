/* The table of what the doctor looks at, with the words for each outcome. */
#pragma once

#include "cli/doctor/trial.h"

/* Its texts are from malloc. */
struct finding {
    char *fact;            /* What was found and, where that is known, why. */
    char *effect, *remedy; /* NULL if all is well. */
};

struct check {
    const char *key, *title;
    struct finding (*examine)(const struct trial *trial);
    bool needs_profile; /* Nothing can be said where the trial has failed. */
};

extern const struct check check_table[]; /* Ends with an entry that has no key. */

void finding_clear(struct finding *finding);

/* What to tell the user when a host cannot record everything. */
#pragma once

#include "preload/collector/hosts/host.h"

struct handicap_info {
    enum handicap handicap;
    source_set sources; /* The profiles that suffer, and so carry the text as a note. */
    const char *text;
};

extern const struct handicap_info handicap_table[]; /* Ends with an entry that has no text. */

/* Logs, once for the tree, that the collector could not take a host. */
void handicaps_report_refusal(const char *program);

/* Logs each kind of trouble once for the tree. */
void handicaps_report(const struct host *host);

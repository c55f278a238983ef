/* Follows one host's scopes and frames, and gives samples their marks. */
#pragma once

#include "preload/collector/hosts/host.h"

/* Past the limit, all count as lost: most were never going to end. */
enum { MOST_OPEN_SCOPES = 262144 };

struct table spans_create_table(void);

/* The text must end in a NUL, and for a label so must the one after it. */
void spans_begin_scope(struct host *host, const struct span_record *record);
void spans_label_scope(struct host *host, const struct span_record *record);
void spans_begin_frame(struct host *host, const struct span_record *record);
void spans_end_scope(struct host *host, const struct event *event);

/* Those that have had a reply end with it; the others are dropped. */
void spans_end_requests(struct host *host);

/* For what a thread says that it is in. A scope that is not open counts as none. */
struct span_marks spans_marks(const struct host *host, uint64_t scope, uint64_t frame);

/* As a window closes: adds the scopes that have ended unless there is more to come. */
void spans_add_provisional(const struct host *host, struct tally *tally);

/* Takes the ids of spans that are neither open nor kept by the tally out of `sums`. */
void spans_drop_detail(const struct host *host, const struct tally *tally, struct table *sums);

/* When any host last began a frame; 0 if none has. */
int64_t spans_last_frame_ns(void);

/* Uploads in order, on a thread of its own, so that a slow server never holds up the recording.
 * Says on stderr what it drops, and why. */
#pragma once

#include "cli/push/ingest.h"

enum { OUTBOX_LAST_WAIT_S = 10 };

/* `most_waiting` is at least 1. Complains and returns NULL if there can be no thread. */
struct outbox *outbox_open(struct ingest *ingest, size_t most_waiting, size_t most_retries);

/* Takes over the upload's bytes. In a full outbox, it pushes out the oldest. */
void outbox_add(struct outbox *outbox, struct upload upload);

/* Goes on for OUTBOX_LAST_WAIT_S at most. Returns whether all that was ever added was stored. */
bool outbox_close(struct outbox *outbox);

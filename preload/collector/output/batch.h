/* One job for the writer, and its outcome. Made on the main thread. */
#pragma once

#include "preload/collector/base/caller.h"
#include "preload/collector/windows/snapshot.h"
#include "preload/control/text.h"

struct batch {
    /* Each snapshot becomes a file. With `is_fetch`, all become one profile in the reply. */
    struct snapshot *snapshots, **snapshots_end;
    char name[FILE_NAME_PART_SIZE]; /* WINDOW, in file names. */
    uint64_t number;                /* With the run's id, tells this window from every other. */
    kind_set kinds;
    bool is_fetch;
    bool is_for_tree_totals; /* The snapshots are added to those, and a fetch gets the sum. */
    uint64_t interval, keep; /* As for delivery_add, and the setting. */
    bool is_last;            /* No more is likely to come, so nothing is kept for another try. */

    struct caller *caller; /* NULL: say nothing unless it fails. */
    struct host *awaited_by;
    struct reply reply;

    struct trace_part *trace_part;
    struct binary *to_prepare;
    bool with_lines;
    size_t file_count;
    struct batch *next;
};

/* `number` comes from batch_next_number. */
struct batch *batch_create(const char *name, uint64_t number, kind_set kinds);
struct batch *batch_create_dump(const char *name, kind_set kinds); /* "" is the next dumpN. */
uint64_t batch_next_number(void);
bool batch_was_ever_numbered(void);

/* Takes the batch's kinds from one of the host's tallies. Only the first host's are kept when they
 * are empty. */
void batch_add_host(struct batch *batch, const struct host *host, const struct tally *tally,
                    kind_set kinds);

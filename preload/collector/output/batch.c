#include "preload/collector/output/batch.h"

#include "preload/collector/base/run.h"

#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdio.h>

static uint64_t last_number;

uint64_t batch_next_number(void) {
    return ++last_number;
}

bool batch_was_ever_numbered(void) {
    return last_number != 0;
}

struct batch *batch_create(const char *name, uint64_t number, kind_set kinds) {
    struct batch *batch = XCNEW(struct batch);
    snprintf(batch->name, sizeof batch->name, "%s", name);
    batch->number = number;
    batch->kinds = kinds;
    batch->snapshots_end = &batch->snapshots;
    return batch;
}

struct batch *batch_create_dump(const char *name, kind_set kinds) {
    static uint64_t dump_count;
    struct batch *batch = batch_create(name, batch_next_number(), kinds);
    if (!*name)
        snprintf(batch->name, sizeof batch->name, "dump%" PRIu64, ++dump_count);
    return batch;
}

void batch_add_host(struct batch *batch, const struct host *host, const struct tally *tally,
                    kind_set kinds) {
    if (tally->records[SOURCE_SPANS] && !batch->is_fetch)
        kinds |= 1u << KIND_SPANS;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!kinds_have(kinds, kind))
            continue;
        struct snapshot *snapshot = snapshot_take(host, tally, kind);
        if (snapshot->is_empty && !host->is_first && !batch->is_fetch) {
            snapshot_destroy(snapshot);
            continue;
        }
        if (!batch->is_fetch)
            snapshot_comment(snapshot, COMMENT_WINDOW "%s of run %016" PRIx64 ", number %" PRIu64,
                             batch->name, run.address.run_id, batch->number);
        *batch->snapshots_end = snapshot;
        batch->snapshots_end = &snapshot->next;
    }
}

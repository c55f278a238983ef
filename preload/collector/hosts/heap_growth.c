#include "preload/collector/hosts/heap_growth.h"

#include "preload/collector/base/run.h"
#include "preload/collector/output/writer.h"

/* A heap that grows faster than dumps are written gets fewer, or it would hold up its host. */
enum { MOST_UNWRITTEN_DUMPS = 32 };

void heap_growth_check(struct host *host) {
    double growth = (double)run.settings.heap_growth;
    if (!growth || host->heap.bytes < host->growth_dump_bytes + growth || !host_is_profiled(host) ||
        host->unwritten_batches >= MOST_UNWRITTEN_DUMPS)
        return;
    host->growth_dump_bytes = host->heap.bytes;
    struct batch *batch = batch_create_dump("", 1u << KIND_HEAP);
    batch->awaited_by = host;
    batch->caller = &log_caller;
    reply_say(&batch->reply, "the live heap of %s (%d) has grown to %.1f MiB", host->image->program,
              host->pid, host->heap.bytes / (1 << 20));
    batch_add_host(batch, host, host->totals, batch->kinds);
    writer_submit(batch);
}

#include "preload/collector/output/tree_totals.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/output/ledger.h"
#include "proto/pprof_reader.h"
#include "proto/pprof_writer.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define MOST_LEDGER_BYTES ((size_t)64 << 20)

/* Naming addresses costs, and most trees are never asked for their totals. So ended hosts wait
 * until a fetch comes, or there are this many of them or of their sums. */
enum { HOSTS_PER_BATCH = 32, SUMS_PER_BATCH = 65536 };

/* While the writer is behind, more hosts than this keep their weight and lose their stacks. */
enum { MOST_WAITING_HOSTS = 4096 };

static struct waiting {
    struct batch *batch;
    size_t host_count, sum_count;
} waiting[SOURCE_COUNT];

static atomic_int batches_with_writer[SOURCE_COUNT];

/* Whole numbers, so that rounding errors do not add up over the fetches. */
struct handed_over {
    const struct sum *sum;
    double count, amount;
};

bool tree_totals_cover(enum kind kind) {
    return kind_table[kind].counts_from_load && kind != KIND_PEAK;
}

static double growth(double total, double *handed_over) {
    double more = fmax(round(fmin(total, 0x1p62)) - *handed_over, 0);
    *handed_over += more;
    return more;
}

static struct table take_news(struct host *host, enum source source) {
    struct table news = NO_SUMS;
    if (!host->handed_over.entry_size)
        host->handed_over = TABLE_OF(struct handed_over, sum);
    TABLE_FOR_EACH(const struct sum, sum, &host->totals->sums[source]) {
        struct handed_over *before = table_add(&host->handed_over, &sum, NULL);
        double count = growth(sum->values[COLUMN_COUNT], &before->count);
        double amount = growth(sum->values[COLUMN_AMOUNT], &before->amount);
        if (count > 0 || amount > 0)
            sums_add(&news, sum->key, COLUMN_COUNT, count, amount);
    }
    return news;
}

static void add_snapshot(struct batch *batch, const struct host *host, enum kind kind,
                         struct table news) {
    struct tally tally = *host->totals;
    tally.sums[kind_table[kind].source] = news;
    *batch->snapshots_end = snapshot_take(host, &tally, kind);
    batch->snapshots_end = &(*batch->snapshots_end)->next;
}

static void submit_waiting(enum source source) {
    if (!waiting[source].batch)
        return;
    batches_with_writer[source]++;
    writer_submit(waiting[source].batch);
    waiting[source] = (struct waiting){0};
}

void tree_totals_gather(struct batch *fetch) {
    enum kind kind = __builtin_ctz(fetch->kinds);
    submit_waiting(kind_table[kind].source);
    fetch->is_for_tree_totals = true;
    FOR_EACH_HOST(host) {
        if (!host_is_profiled(host))
            continue;
        struct table news = take_news(host, kind_table[kind].source);
        add_snapshot(fetch, host, kind, news);
        sums_clear(&news);
    }
}

static void wait_with_others(const struct host *host, enum kind kind, struct table news) {
    enum source source = kind_table[kind].source;
    struct waiting *others = &waiting[source];
    if ((others->host_count >= HOSTS_PER_BATCH || others->sum_count >= SUMS_PER_BATCH) &&
        !batches_with_writer[source])
        submit_waiting(source);
    if (others->host_count == MOST_WAITING_HOSTS) {
        sums_add(&others->batch->snapshots->sums, stand_in_key(STAND_IN_LOST), COLUMN_COUNT,
                 sums_total(&news, COLUMN_COUNT), sums_total(&news, COLUMN_AMOUNT));
        return;
    }
    if (!others->batch) {
        others->batch = batch_create("", 0, 1u << kind);
        others->batch->is_for_tree_totals = true;
    }
    add_snapshot(others->batch, host, kind, news);
    others->host_count++;
    others->sum_count += table_count(&news);
}

void tree_totals_end_host(struct host *host) {
    if (!host_is_profiled(host))
        return;
    contention_clear(&host->contention); /* Charges the waiting that no holder will claim now. */
    live_heap_clear(&host->heap);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!tree_totals_cover(kind))
            continue;
        struct table news = take_news(host, kind_table[kind].source);
        if (table_count(&news))
            wait_with_others(host, kind, news);
        sums_clear(&news);
    }
}

/* Stores file a profile under its time, refuse an old one, and take one with a duration for a
 * difference. So totals are dated now, as Go's are. */
static void answer(struct reply *reply, const struct ledger *ledger, const struct profile *news) {
    struct profile *totals = ledger_read(ledger, news);
    totals->time_ns = clock_ns(CLOCK_REALTIME);
    totals->duration_ns = 0;
    reply->data = pprof_encode(totals, &reply->data_size);
    profile_destroy(totals);
}

void tree_totals_enter(struct batch *batch, uint8_t *news, size_t size) {
    static struct ledger *ledgers[SOURCE_COUNT];
    enum source source = kind_table[__builtin_ctz(batch->kinds)].source;
    char *error = NULL;
    struct profile *profile = pprof_decode(news, size, &error);
    free(news);
    if (profile && !ledgers[source])
        ledgers[source] =
            ledger_create(profile, MIN(MOST_LEDGER_BYTES, budget_memory_bytes() / 32));
    if (profile)
        ledger_add(ledgers[source], profile);
    if (!batch->is_fetch)
        batches_with_writer[source]--;
    else if (profile)
        answer(&batch->reply, ledgers[source], profile);
    else
        reply_fail(&batch->reply, "the totals cannot be added up: %s", error);
    profile_destroy(profile);
    free(error);
}

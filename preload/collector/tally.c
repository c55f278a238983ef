#include "preload/collector/tally.h"

#include "preload/collector/loop.h"

#include <libiberty/libiberty.h>
#include <math.h>
#include <stdlib.h>

struct earlier_waiting {
    uint64_t lock_address;
    double waits, delay_ns;
};

struct tally *tally_create(struct window *window, unsigned sources, int64_t began_cpu_ns) {
    struct tally *tally = XCNEW(struct tally);
    tally->window = window;
    tally->sources = sources;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        tally->sums[source] = NO_SUMS;
    tally->began_ns = now_ns();
    tally->began_cpu_ns = began_cpu_ns;
    tally->earlier_waiting = TABLE_OF(struct earlier_waiting, lock_address);
    return tally;
}

void tally_destroy(struct tally *tally) {
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        sums_clear(&tally->sums[source]);
    table_clear(&tally->earlier_waiting);
    free(tally);
}

static void pay_off(double *earlier, double *amount) {
    double paid = fmin(*earlier, *amount);
    *earlier -= paid;
    *amount -= paid;
}

void tally_add(struct tally *tally, enum source source, struct sample_key key, double count,
               double amount) {
    if (!(tally->sources >> source & 1))
        return;
    uint64_t address = place_address(key.lock);
    struct earlier_waiting *earlier =
        source == SOURCE_MUTEX ? table_find(&tally->earlier_waiting, &address) : NULL;
    if (earlier) {
        pay_off(&earlier->waits, &count);
        pay_off(&earlier->delay_ns, &amount);
    }
    if (!tally->window) /* Totals must stay bounded however many threads come and go. */
        key.tid = 0;
    tally->records[source]++;
    sums_add(&tally->sums[source], key, COLUMN_COUNT, count, amount);
}

void tally_exclude_waiting(void *tally, struct sample_key key, double waits, double delay_ns) {
    uint64_t address = place_address(key.lock);
    struct earlier_waiting *earlier =
        table_add(&((struct tally *)tally)->earlier_waiting, &address, NULL);
    earlier->waits += waits;
    earlier->delay_ns += delay_ns;
}

void tally_add_waiting(void *tally, struct sample_key key, double waits, double delay_ns) {
    tally_add(tally, SOURCE_MUTEX, key, waits, delay_ns);
}

#include "preload/collector/code/stack.h"
#include "preload/collector/output/ledger.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { START = 0x1000, PLENTY = 64 << 20 };

static struct profile *no_news(void) {
    struct profile *news = profile_create();
    profile_add_sample_type(news, "contentions", "count");
    return news;
}

/* One event in a function. `binary` and `lock` may be NULL. */
static void count(struct ledger *ledger, const char *binary, uint64_t address, const char *function,
                  const char *lock) {
    struct profile *news = no_news();
    uint32_t mapping = 0;
    if (binary)
        mapping = profile_add_mapping(
            news, &(struct profile_mapping){START, 1 << 30,
                                            .filename = profile_add_string(news, binary)});
    struct profile_line line = {profile_add_named_function(news, function, "", "", 0), 0};
    uint32_t id =
        profile_add_location(news, &(struct profile_location){address, mapping, 1, &line});
    struct profile_label label = {profile_add_string(news, "lock"),
                                  .text = profile_add_string(news, lock ? lock : "")};
    profile_add_sample(news,
                       &(struct profile_sample){1, lock != NULL, &id, &label, (int64_t[]){1}});
    ledger_add(ledger, news);
    profile_destroy(news);
}

static struct ledger *create(size_t most_bytes) {
    struct profile *like = no_news();
    struct ledger *ledger = ledger_create(like, most_bytes);
    profile_destroy(like);
    return ledger;
}

/* Also checks that no two locations share an address. */
static struct profile *close_ledger(struct ledger *ledger) {
    struct profile *news = no_news(), *totals = ledger_read(ledger, news);
    profile_destroy(news);
    ledger_destroy(ledger);
    for (size_t i = 0; i < totals->location_count; i++)
        for (size_t j = 0; j < i; j++)
            assert_true(totals->locations[i].address != totals->locations[j].address);
    return totals;
}

static int64_t total_in(const struct profile *totals, const char *function) {
    int64_t total = 0;
    for (size_t i = 0; i < totals->sample_count; i++) {
        const struct profile_sample *sample = &totals->samples[i];
        uint32_t id = totals->locations[sample->location_ids[0] - 1].lines[0].function_id;
        if (!strcmp(totals->strings[totals->functions[id - 1].name], function))
            total += sample->values[0];
    }
    return total;
}

static void a_full_ledger_keeps_its_total_and_adds_to_known_stacks(void **state) {
    (void)state;
    struct ledger *ledger = create(10000);
    count(ledger, "app", START, "early", NULL);
    for (int i = 1; i <= 5000; i++)
        count(ledger, "app", START + i, "later", NULL);
    count(ledger, "app", START, "early", NULL);
    count(ledger, "app", START, "early", "new_lock");
    count(ledger, NULL, STAND_IN_LOST, "[lost]", NULL);
    struct profile *totals = close_ledger(ledger);
    assert_in_range(totals->sample_count, 10, 100);
    assert_int_equal(total_in(totals, "early"), 2);
    assert_int_equal(total_in(totals, "later") + total_in(totals, "[lost]"), 5002);
    assert_int_equal(totals->comment_count, 1);
    profile_destroy(totals);
}

static void binaries_are_bounded_and_never_overlap(void **state) {
    (void)state;
    struct ledger *ledger = create(PLENTY);
    for (int i = 0; i < LEDGER_MOST_MAPPINGS + 10; i++) {
        char name[32];
        snprintf(name, sizeof name, "program%d", i);
        count(ledger, name, START, "main", NULL);
    }
    struct profile *totals = close_ledger(ledger);
    assert_int_equal(totals->mappings[0].start, START);
    assert_int_equal(total_in(totals, "main"), LEDGER_MOST_MAPPINGS);
    assert_int_equal(total_in(totals, "[lost]"), 10);
    profile_destroy(totals);
}

static void generated_code_goes_by_its_name(void **state) {
    (void)state;
    struct ledger *ledger = create(PLENTY);
    count(ledger, NULL, 0x7000, "first", NULL);
    count(ledger, NULL, 0x7000, "second", NULL);
    count(ledger, NULL, 0x9000, "first", NULL);
    struct profile *totals = close_ledger(ledger);
    assert_int_equal(totals->sample_count, 2);
    assert_int_equal(total_in(totals, "first"), 2);
    profile_destroy(totals);
}

static void nameless_locks_are_bounded(void **state) {
    (void)state;
    struct ledger *ledger = create(PLENTY);
    for (int i = 0; i < 3 * LEDGER_MOST_LOCK_ADDRESSES; i++) {
        char lock[32];
        snprintf(lock, sizeof lock, "0x%x", i);
        count(ledger, "app", START, "hold", lock);
    }
    count(ledger, "app", START, "hold", "0x0");
    count(ledger, "app", START, "hold", "gate");
    struct profile *totals = close_ledger(ledger);
    assert_int_equal(totals->sample_count, LEDGER_MOST_LOCK_ADDRESSES + 2);
    assert_int_equal(totals->samples[0].values[0], 2);
    assert_int_equal(total_in(totals, "hold"), 3 * LEDGER_MOST_LOCK_ADDRESSES + 2);
    profile_destroy(totals);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_ledger_keeps_its_total_and_adds_to_known_stacks),
        cmocka_unit_test(binaries_are_bounded_and_never_overlap),
        cmocka_unit_test(generated_code_goes_by_its_name),
        cmocka_unit_test(nameless_locks_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

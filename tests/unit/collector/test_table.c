/* A table answers for its newest entry without a search, which must never show. */
#include "tests/unit/control/checks.h"

#include "preload/collector/base/table.h"

struct entry {
    uint64_t key, value;
};

static void the_newest_entry_is_new_only_once(void **state) {
    (void)state;
    struct table table = TABLE_OF(struct entry, key);
    const uint64_t key = 1, other_key = key | UINT64_C(1) << 63;
    bool is_new;
    struct entry *entry = table_add(&table, &key, &is_new);
    assert_true(is_new);
    assert_ptr_equal(table_add(&table, &key, &is_new), entry);
    assert_false(is_new);
    assert_null(table_find(&table, &other_key));
    assert_ptr_not_equal(table_add(&table, &other_key, &is_new), entry);
    assert_true(is_new);
    assert_ptr_equal(table_find(&table, &key), entry);
    table_clear(&table);
}

static void the_newest_entry_can_be_removed_or_cleared(void **state) {
    (void)state;
    struct table table = TABLE_OF(struct entry, key);
    const uint64_t key = 1;
    table_remove(&table, table_add(&table, &key, NULL));
    assert_null(table.newest); /* Whether freed memory still has the key is up to the allocator. */
    assert_null(table_find(&table, &key));
    table_add(&table, &key, NULL);
    assert_int_equal(table_count(&table), 1);
    table_clear(&table);
    assert_null(table_find(&table, &key));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_newest_entry_is_new_only_once),
        cmocka_unit_test(the_newest_entry_can_be_removed_or_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a window keeps of its spans, and the limits on what scopes are called. */
#include "tests/unit/control/checks.h"

#include "preload/collector/counts/span_log.h"
#include "preload/control/labels.h"

#include <stdio.h>
#include <stdlib.h>

static void the_slowest_are_kept_and_all_are_counted(void **state) {
    (void)state;
    enum { SPANS = 1009, KEPT = 100, STRIDE = 389 };
    most_kept_spans = KEPT;
    struct span_log log = span_log_create();
    const struct scope_path *path = scope_path_enter(NULL, "request");
    for (uint64_t i = 0; i < SPANS; i++) {
        uint64_t id = i * STRIDE % SPANS + 1;
        span_log_add(
            &log,
            &(struct span_row){{path, .scope = id}, .count = 1, .total_ns = 1000.0 * (double)id},
            true);
    }
    for (uint64_t id = 1; id <= SPANS; id++)
        assert_int_equal(span_log_keeps_scope(&log, id), id > SPANS - KEPT);
    size_t count;
    struct span_row *rows = span_log_copy(&log, &count);
    double spans = 0, total_ns = 0;
    for (const struct span_row *row = rows; row < rows + count; row++) {
        spans += row->count;
        total_ns += row->total_ns;
        double share = row->total_ns / row->count / (double)row->bucket_ns;
        assert_true(row->bucket_ns ? share > 0.979 && share <= 1 : row->count == 1);
    }
    assert_close(spans, SPANS);
    assert_close(total_ns, 500.0 * SPANS * (SPANS + 1));
    free(rows);
    span_log_clear(&log);
}

static void frames_are_told_apart_by_thread(void **state) {
    (void)state;
    struct span_log log = span_log_create();
    span_log_add(&log, &(struct span_row){{.frame = 7}, .tid = 1, .count = 1}, true);
    span_log_add(&log, &(struct span_row){{.frame = 7}, .tid = 2, .count = 1}, false);
    assert_true(span_log_keeps_frame(&log, 1, 7));
    assert_false(span_log_keeps_frame(&log, 2, 7) || span_log_keeps_scope(&log, 7));
    span_log_clear(&log);
}

static void a_label_is_inherited_replaced_and_removed(void **state) {
    (void)state;
    const struct scope_path *bare = scope_path_enter(NULL, "outer");
    const struct scope_path *inner = scope_path_enter(scope_path_label(bare, "a", "1"), "inner");
    assert_ptr_equal(inner->parent, bare);
    assert_string_equal(inner->labels->value, "1");
    const struct scope_path *changed = scope_path_label(inner, "a", "2");
    assert_string_equal(changed->labels->value, "2");
    assert_null(changed->labels->earlier);
    assert_ptr_equal(scope_path_label(changed, "a", ""), scope_path_enter(bare, "inner"));
}

static void depth_and_labels_have_limits(void **state) {
    (void)state;
    const struct scope_path *root = scope_path_enter(NULL, "root"), *path = root;
    for (char key[] = "A"; *key <= 'z'; ++*key)
        path = scope_path_label(scope_path_enter(path, "deep"), key, "value");
    assert_ptr_equal(scope_path_root(path), root);
    size_t depth = 0, labels = 0;
    for (const struct scope_label *label = path->labels; label; label = label->earlier)
        labels++;
    for (; path; path = path->parent)
        depth++;
    assert_int_equal(depth, MOST_SCOPE_DEPTH);
    assert_int_equal(labels, MOST_LABELS);
}

static void values_that_never_repeat_leave_room_for_names(void **state) {
    (void)state;
    const struct scope_path *path = scope_path_enter(NULL, "request");
    for (int i = 0; i < MOST_SCOPE_PATHS; i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", i + 1000);
        path = scope_path_label(path, "id", value);
    }
    assert_string_equal(path->name, "request");
    assert_string_equal(path->labels->value, "[other]");
    assert_string_equal(scope_path_enter(NULL, "late")->name, "late");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_slowest_are_kept_and_all_are_counted),
        cmocka_unit_test(frames_are_told_apart_by_thread),
        cmocka_unit_test(a_label_is_inherited_replaced_and_removed),
        cmocka_unit_test(depth_and_labels_have_limits),
        cmocka_unit_test(values_that_never_repeat_leave_room_for_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/control/checks.h"

#include "preload/control/labels.h"

static struct labels labels;
static struct problem problem;

static void assert_refused(const char *text, const char *reason) {
    assert_false(labels_parse(text, &labels, &problem));
    assert_contains(problem.text, reason);
}

static void pairs_are_trimmed_and_cut_at_the_first_equals_sign(void **state) {
    (void)state;
    assert_true(labels_parse(" zone = eu west ,, query=a=b,", &labels, &problem));
    assert_int_equal(labels.count, 2);
    assert_string_equal(labels.pairs[0].key, "zone");
    assert_string_equal(labels.pairs[0].value, "eu west");
    assert_string_equal(labels.pairs[1].value, "a=b");
    assert_true(labels_parse("", &labels, &problem));
    assert_int_equal(labels.count, 0);
}

static void bad_pairs_are_refused(void **state) {
    (void)state;
    assert_refused("zone", "not key=value");
    assert_refused("zone=", "both a key and a value");
    assert_refused("=eu", "both a key and a value");
    assert_refused("a=1,tid=2", "'tid' is reserved");
    assert_refused("pprof::base=1", "reserved");
    assert_refused("a=1,a =2", "given twice");
}

static void limits_are_exact(void **state) {
    (void)state;
    char text[LABELS_TEXT_SIZE + 1] = "";
    for (int i = 0; i < MOST_LABELS; i++)
        snprintf(text + strlen(text), 16, "k%d=v,", i);
    assert_true(labels_parse(text, &labels, &problem));
    snprintf(text + strlen(text), 16, "last=v");
    assert_refused(text, "labels are allowed");

    snprintf(text, sizeof text, "k=%0*d", LABELS_TEXT_SIZE - 3, 0);
    assert_true(labels_parse(text, &labels, &problem));
    snprintf(text, sizeof text, "k=%0*d", LABELS_TEXT_SIZE - 2, 0);
    assert_refused(text, "bytes are allowed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_are_trimmed_and_cut_at_the_first_equals_sign),
        cmocka_unit_test(bad_pairs_are_refused),
        cmocka_unit_test(limits_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

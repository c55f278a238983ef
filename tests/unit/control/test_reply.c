#include "tests/unit/control/checks.h"

#include "preload/control/reply.h"

static struct reply example(void) {
    struct reply reply = {.data = (uint8_t *)xmemdup("\0\ndone\n", 7, 7), .data_size = 7};
    reply_fail(&reply, "two\nlines, %d \\n", 1);
    reply_number(&reply, "lost", -3);
    reply_item(&reply, "hosts");
    reply_text(&reply, "name", " a \"b\" ");
    reply_item(&reply, "hosts");
    reply_say(&reply, "done");
    reply_item(&reply, "files");
    reply_text(&reply, "name", "");
    return reply;
}

static size_t print(void (*printer)(const struct reply *, FILE *), const struct reply *reply,
                    char text[512]) {
    FILE *out = fmemopen(text, 512, "w");
    printer(reply, out);
    size_t size = ftell(out);
    fclose(out);
    return size;
}

static bool read_back(struct reply *reply, const char *bytes, size_t size) {
    FILE *in = fmemopen((void *)bytes, size, "r");
    bool is_whole = reply_read(reply, in);
    fclose(in);
    return is_whole;
}

static void a_reply_survives_the_socket(void **state) {
    (void)state;
    struct reply sent = example(), received = {0};
    char bytes[512];
    assert_true(read_back(&received, bytes, print(reply_write, &sent, bytes)));
    assert_true(received.failed);
    assert_int_equal(received.count, sent.count);
    for (size_t i = 0; i < received.count; i++) {
        assert_int_equal(received.entries[i].part, sent.entries[i].part);
        assert_string_equal(received.entries[i].key, sent.entries[i].key);
        assert_string_equal(received.entries[i].value, sent.entries[i].value);
    }
    assert_int_equal(received.data_size, 7);
    assert_memory_equal(received.data, sent.data, 7);
    reply_clear(&sent);
    reply_clear(&received);
}

static void no_part_of_a_reply_passes_for_the_whole(void **state) {
    (void)state;
    struct reply reply = example();
    char bytes[512];
    size_t size = print(reply_write, &reply, bytes);
    while (reply_clear(&reply), --size)
        assert_false(read_back(&reply, bytes, size));
}

static void unknown_lines_are_skipped_but_not_bad_data(void **state) {
    (void)state;
    struct reply reply = {0};
    const char *later = "novelty 1\nsay hello\ndone\n", *huge = "data 99999999999\ndone\n";
    assert_true(read_back(&reply, later, strlen(later)));
    assert_int_equal(reply.count, 1);
    assert_false(read_back(&reply, huge, strlen(huge)));
    reply_clear(&reply);
}

static void facts_belong_to_their_item(void **state) {
    (void)state;
    struct reply reply = example();
    size_t first = reply_next_item(&reply, 0, "hosts"),
           second = reply_next_item(&reply, first, "hosts");
    assert_string_equal(reply_find(&reply, 0, "lost"), "-3");
    assert_string_equal(reply_find(&reply, 0, "name"), "");
    assert_string_equal(reply_find(&reply, first, "name"), " a \"b\" ");
    assert_true(second > first);
    assert_int_equal(reply_next_item(&reply, second, "hosts"), 0);
    reply_clear(&reply);
}

static void json_gathers_messages_facts_and_lists(void **state) {
    (void)state;
    struct reply reply = example();
    char text[512];
    print(reply_print_json, &reply, text);
    assert_string_equal(text,
                        "{\"ok\": false, \"messages\": [\"two\\u000alines, 1 \\\\n\", \"done\"], "
                        "\"lost\": -3, \"hosts\": [{\"name\": \" a \\\"b\\\" \"}, {}], "
                        "\"files\": [{\"name\": \"\"}]}\n");
    reply_clear(&reply);
    print(reply_print_json, &reply, text);
    assert_string_equal(text, "{\"ok\": true, \"messages\": []}\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_survives_the_socket),
        cmocka_unit_test(no_part_of_a_reply_passes_for_the_whole),
        cmocka_unit_test(unknown_lines_are_skipped_but_not_bad_data),
        cmocka_unit_test(facts_belong_to_their_item),
        cmocka_unit_test(json_gathers_messages_facts_and_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

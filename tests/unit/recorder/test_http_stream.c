#include "tests/unit/control/checks.h"

#include "preload/recorder/host_code.h"
#include "preload/recorder/http_stream.h"

#include <stdio.h>

#define UUID "123e4567-E89B-12d3-a456-426614174000"
#define DECOY "GET /decoy HTTP/1.1\r\n\r\n" /* 23 bytes */

/* Reads the text in pieces of every size. `name`, unless NULL, is that of the last request. */
static void check(const char *text, size_t count, enum http_place place, const char *name) {
    for (size_t size = strlen(text), piece = 1; piece <= size; piece++) {
        struct http_stream stream = {0};
        size_t begun = 0;
        for (size_t at = 0; at < size; at += piece)
            begun += http_stream_read(&stream, text + at, piece < size - at ? piece : size - at);
        if (begun != count || stream.place != place)
            fail_msg("%s: %zu requests, and place %d", text, begun, stream.place);
        if (name)
            assert_string_equal(stream.line.name, name);
    }
}

static void check_name(const char *start, const char *name) {
    char text[1024];
    snprintf(text, sizeof text, "%s HTTP/1.1\r\n\r\n", start);
    check(text, 1, HTTP_BETWEEN, name);
}

static void names_have_no_host_query_or_id(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"GET /", "GET /"},
        {"M-SEARCH /a/b/?c=/d#e", "M-SEARCH /a/b/"},
        {"GET /a#b", "GET /a"},
        {"GET /1/22//v3/4x/5?6", "GET /:id/:id//v3/4x/:id"},
        {"GET /" UUID "/" UUID, "GET /:id/:id"},
        {"GET /" UUID "0", "GET /" UUID "0"},
        {"GET /123e4567-e89b", "GET /123e4567-e89b"},
        {"GET /g23e4567-e89b-12d3-a456-426614174000", "GET /g23e4567-e89b-12d3-a456-426614174000"},
        {"GET /caf\xc3\xa9/%20<b>", "GET /caf\xc3\xa9/%20<b>"},
        {"GET http://user:word@host:80/a/1?b", "GET /a/:id"},
        {"GET http://host?a/b", "GET /"},
        {"OPTIONS *", "OPTIONS *"},
        {"CONNECT host:443", "CONNECT"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_name(cases[i][0], cases[i][1]);
}

static void a_long_path_is_folded_before_it_is_cut(void **state) {
    (void)state;
    char start[900], name[REQUEST_NAME_SIZE];
    snprintf(start, sizeof start, "GET /%0300d/x%0300d/7", 1, 0);
    snprintf(name, sizeof name, "GET /:id/x%0*d", (int)(sizeof name - sizeof "GET /:id/x"), 0);
    check_name(start, name);
}

static void other_protocols_are_not_http(void **state) {
    (void)state;
    static const char *const texts[] = {
        "\x16\x03\x01",       "PRI * HTTP/2.0\r\n",  "*1\r\n$4\r\nPING\r\n",
        "get /a HTTP/1.1\n",  "GET /key\r\n",        "GET  /a HTTP/1.1\n",
        "GET /\t HTTP/1.1\n", "GET /a HTTP/1.1 b\n", "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
        "HTTP/1.1 200 OK\r\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check(texts[i], 1, HTTP_LOST, NULL);
    check("GET /a HTTP/1.1", 1, HTTP_IN_LINE, NULL);
}

static void a_body_is_never_a_request(void **state) {
    (void)state;
    check("PUT /a HTTP/1.1\r\nContent-Type: 9\r\nCONTENT-length:\t23 \r\n\r\n" DECOY, 1,
          HTTP_BETWEEN, "PUT /a");
    check("PUT /a HTTP/1.0\nContent-Length: 24\n\n" DECOY, 1, HTTP_DATA, "PUT /a");
    check("PUT /a HTTP/1.0\nContent-Length: 18446744073709551616\n\n" DECOY, 1, HTTP_DATA,
          "PUT /a");
    check("PUT /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n"
          "17;x=1\r\n" DECOY "\r\n2E\r\n" DECOY DECOY "\r\n0\r\nContent-Length: 5\r\n\r\n",
          1, HTTP_BETWEEN, "PUT /a");
}

static void pipelined_requests_are_counted(void **state) {
    (void)state;
    check("\r\nPUT /a HTTP/1.1\r\nContent-Length: 1\r\nC\n\r\nx\r\nGET /b HTTP/1.1\n\n", 2,
          HTTP_BETWEEN, "GET /b");
}

static void only_a_body_may_pass_unseen(void **state) {
    (void)state;
    static const char head[] = "PUT /a HTTP/1.1\r\nContent-Length: 5\r\n\r\n";
    struct http_stream stream = {0};
    http_stream_read(&stream, head, strlen(head));
    http_stream_read(&stream, NULL, 5);
    assert_int_equal(stream.place, HTTP_BETWEEN);
    http_stream_read(&stream, NULL, 1);
    assert_int_equal(stream.place, HTTP_LOST);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_have_no_host_query_or_id),
        cmocka_unit_test(a_long_path_is_folded_before_it_is_cut),
        cmocka_unit_test(other_protocols_are_not_http),
        cmocka_unit_test(a_body_is_never_a_request),
        cmocka_unit_test(pipelined_requests_are_counted),
        cmocka_unit_test(only_a_body_may_pass_unseen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

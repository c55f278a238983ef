/* A piece size, then what a client sends. The way that it is cut up must change nothing, and a name
 * must have no part of a query. */
#include "tests/fuzz/fuzzer.h"

#include "preload/recorder/http_stream.h"

#include <string.h>

static void check_name(const struct request_line *line) {
    const char *name = line->name, *space = memchr(name, ' ', line->length);
    REQUIRE(line->length && strnlen(name, sizeof line->name) == line->length);
    REQUIRE(!strpbrk(name, "?#\r\n\x1b") && strrchr(name, ' ') == space);
    REQUIRE(!space || space[1] == '/' || !strcmp(space, " *"));
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        size_t digits = strspn(slash + 1, "0123456789");
        REQUIRE(!digits || slash[1 + digits] != '/');
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!size--)
        return 0;
    const char *text = (const char *)bytes + 1;
    struct http_stream whole = {0}, cut = {0};
    size_t begun = 0;
    for (size_t at = 0, piece = *bytes + 1u; at < size; at += piece) {
        begun += http_stream_read(&cut, text + at, piece < size - at ? piece : size - at);
        if (cut.line.step == LINE_DONE)
            check_name(&cut.line);
    }
    REQUIRE(begun == http_stream_read(&whole, text, size));
    REQUIRE(cut.place == whole.place && cut.remaining == whole.remaining);
    REQUIRE(!memcmp(cut.line.name, whole.line.name, sizeof cut.line.name));
    return 0;
}

/* Bytes from the FIFO, through the line reader and the parser, to a setting or a reply. */
#include "tests/fuzz/fuzzer.h"

#include "preload/control/lines.h"
#include "preload/control/reply.h"

#include <string.h>

static void check_command(const struct command *command) {
    REQUIRE(command->verb <= VERB_NOTHING && command->kinds < 1u << KIND_COUNT);
    REQUIRE(command->duration_ns >= 0 && command->duration_ns < INT64_MAX / 2);
    REQUIRE(strlen(command->name) < sizeof command->name && !strpbrk(command->name, "/. "));
    if (command->verb != VERB_SET)
        return;
    static struct settings settings;
    struct problem problem;
    REQUIRE(command->setting);
    setting_assign(command->setting, &settings, command->value, &problem);
}

/* A refusal quotes the user's text, which must not be able to pose as more of the reply. */
static void check_refusal(const char *text) {
    struct reply sent = {0}, received = {0};
    reply_fail(&sent, "%s", text);
    char bytes[2 * sizeof(struct problem) + 32];
    FILE *stream = fmemopen(bytes, sizeof bytes, "w+");
    reply_write(&sent, stream);
    rewind(stream);
    REQUIRE(*text && reply_read(&received, stream) && received.failed);
    REQUIRE(received.count == 1 && !strcmp(received.entries[0].value, text));
    fclose(stream);
    reply_clear(&sent);
    reply_clear(&received);
}

static void take_line(void *unused, const char *line, const char *refusal) {
    (void)unused;
    REQUIRE(line ? !refusal && !strpbrk(line, "\r\n") : refusal != NULL);
    struct command command;
    struct problem problem = {""};
    if (line && command_parse(line, &command, &problem))
        check_command(&command);
    else
        check_refusal(line ? problem.text : refusal);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct line_reader reader = {.deliver = take_line};
    lines_feed(&reader, (const char *)bytes, size);
    lines_finish(&reader);
    return 0;
}

#include "preload/control/command.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { TAKES_KINDS = 1, TAKES_TIME = 2, TAKES_NAME = 4, TAKES_PID = 8, TAKES_ENV = 16 };

const struct verb_info verb_table[VERB_COUNT] = {
    [VERB_START] = {"start", "start [KIND,...] [TIME] [name=NAME]",
                    "Open a window; with a time it closes itself",
                    TAKES_KINDS | TAKES_TIME | TAKES_NAME, false},
    [VERB_STOP] = {"stop", "stop [name=NAME]", "Close the window and write it", TAKES_NAME, false},
    [VERB_DUMP] = {"dump", "dump [KIND,...] [name=NAME]", "Write now, closing nothing",
                   TAKES_KINDS | TAKES_NAME, false},
    [VERB_SET] = {"set", "set SETTING VALUE", "Change a setting; replies with the previous value",
                  0, false},
    [VERB_GET] = {"get", "get [SETTING]", "Show one setting, or all", 0, false},
    [VERB_STATUS] = {"status", "status", "Hosts, open windows, timer, rate and losses", 0, false},
    [VERB_INFO] = {"info", "info [env] [pid=PID]", "Process, user and allocator figures",
                   TAKES_ENV | TAKES_PID, false},
    [VERB_GC] = {"gc", "gc [pid=PID]", "Have the allocator return free memory to the system",
                 TAKES_PID, false},
    [VERB_HELP] = {"help", "help", "The commands", 0, false},
    [VERB_FETCH] = {"fetch", "fetch KIND [TIME] [pid=PID] [name=SERIES]",
                    "Send a profile back on the socket",
                    TAKES_KINDS | TAKES_TIME | TAKES_PID | TAKES_NAME, true},
};

enum { LONGEST_WAIT_DAYS = 3650 };

/* Text pasted from a page or saved by an editor carries marks that nobody sees. */
static void copy_with_plain_spaces(char *plain, const char *line) {
    static const char *const blanks[] = {"\t", "\xc2\xa0", "\xef\xbb\xbf", "\xe2\x80\x8b"};
    const char *start = plain;
    while (*line) {
        size_t blank_length = 0;
        for (size_t i = 0; i < sizeof blanks / sizeof *blanks && !blank_length; i++)
            if (!strncmp(line, blanks[i], strlen(blanks[i])))
                blank_length = strlen(blanks[i]);
        *plain++ = blank_length ? ' ' : *line;
        line += blank_length ? blank_length : 1;
    }
    while (plain > start && plain[-1] == ' ')
        plain--;
    *plain = '\0';
}

static char *skip_spaces(char *text) {
    return text + strspn(text, " ");
}

/* Cuts off the next word or quoted text. `*is_key` says that an equals sign followed it. */
static char *next_word(char **rest, bool *is_key) {
    char *word = skip_spaces(*rest);
    char *end = *word == '"' || *word == '\'' ? strchr(word + 1, *word) : NULL;
    if (end) {
        word++;
        *rest = skip_spaces(end + 1);
    } else {
        end = word + strcspn(word, is_key ? " =" : " ");
        *rest = skip_spaces(end);
    }
    if (is_key && (*is_key = **rest == '='))
        *rest = skip_spaces(*rest + 1);
    *end = '\0';
    return word;
}

static bool parse_time(const char *number, char **rest, struct command *command,
                       struct problem *problem) {
    if (command->duration_ns)
        return refuse(problem, "only one time may be given");
    char with_unit[64];
    int unit_length = (int)strcspn(*rest, " ");
    snprintf(with_unit, sizeof with_unit, "%s %.*s", number, unit_length, *rest);
    if (quantity_parse(QUANTITY_NANOSECONDS, with_unit, &command->duration_ns))
        *rest += unit_length;
    else if (!quantity_parse(QUANTITY_NANOSECONDS, number, &command->duration_ns))
        return refuse(problem, "'%.60s' is not a time such as 10s or 500ms", number);
    if (!command->duration_ns || command->duration_ns > SECOND_NS * 86400 * LONGEST_WAIT_DAYS)
        return refuse(problem, "the time must be above 0 and below %d days", LONGEST_WAIT_DAYS);
    return true;
}

static bool parse_name(const char *name, struct command *command, struct problem *problem) {
    if (!*name || *command->name)
        return refuse(problem, "name= needs exactly one name");
    text_to_file_name_part(command->name, name);
    return true;
}

static bool parse_argument(char **rest, struct command *command, struct problem *problem) {
    const struct verb_info *verb = &verb_table[command->verb];
    bool is_key;
    const char *word = next_word(rest, &is_key);
    if (is_key && verb->arguments & TAKES_NAME && !strcasecmp(word, "name"))
        return parse_name(next_word(rest, NULL), command, problem);
    if (is_key && verb->arguments & TAKES_PID && !strcasecmp(word, "pid"))
        return quantity_parse(QUANTITY_COUNT, next_word(rest, NULL), &command->pid) ||
               refuse(problem, "pid= needs a number");
    if (!is_key && verb->arguments & TAKES_ENV && !strcasecmp(word, "env"))
        return command->with_environment = true;

    bool is_number = isdigit((unsigned char)*word) || *word == '.' || *word == '-';
    if (!is_key && is_number && verb->arguments & TAKES_TIME)
        return parse_time(word, rest, command, problem);
    if (is_key || is_number || !(verb->arguments & TAKES_KINDS))
        return refuse(problem, "unexpected '%.60s%s'; usage: %s", word, is_key ? "=" : "",
                      verb->usage);
    kind_set kinds = 0;
    if (strcmp(word, ",") != 0 && !kinds_parse(word, &kinds, problem))
        return false;
    command->kinds |= kinds;
    return true;
}

static bool parse_setting(char *rest, struct command *command, struct problem *problem) {
    const char *usage = verb_table[command->verb].usage;
    if (!*rest)
        return command->verb == VERB_GET || refuse(problem, "usage: %s", usage);
    bool has_equals;
    command->setting = setting_find(next_word(&rest, &has_equals), problem);
    if (!command->setting)
        return false;
    if (command->verb == VERB_GET)
        return (!*rest && !has_equals) || refuse(problem, "usage: %s", usage);
    if (!*rest && !has_equals)
        return refuse(problem, "set %s needs a value: %s (\"\" is the default)",
                      command->setting->name, command->setting->allowed);
    size_t length = strlen(rest);
    bool is_quoted = length >= 2 && (*rest == '"' || *rest == '\'') && rest[length - 1] == *rest;
    snprintf(command->value, sizeof command->value, "%.*s", (int)length - 2 * is_quoted,
             rest + is_quoted);
    return true;
}

static bool parse_verb(const char *word, struct command *command, struct problem *problem) {
    struct suggestion suggestion = {.typed = word};
    for (enum verb verb = 0; verb < VERB_COUNT; verb++) {
        if (!strcasecmp(word, verb_table[verb].name)) {
            command->verb = verb;
            return true;
        }
        if (!verb_table[verb].needs_socket)
            suggestion_offer(&suggestion, verb_table[verb].name);
    }
    if (suggestion.nearest)
        return refuse(problem, "unknown command '%.60s'; did you mean %s?", word,
                      suggestion.nearest);
    return refuse(problem, "unknown command '%.60s'; `help` lists the commands", word);
}

bool command_parse(const char *line, struct command *command, struct problem *problem) {
    *command = (struct command){.verb = VERB_NOTHING};
    if (strlen(line) > LONGEST_LINE)
        return refuse(problem, "a command may be at most %d bytes long", LONGEST_LINE);
    char plain[LONGEST_LINE + 1];
    copy_with_plain_spaces(plain, line);
    char *rest = skip_spaces(plain);
    if (!*rest || *rest == '#')
        return true;
    if (!parse_verb(next_word(&rest, NULL), command, problem))
        return false;
    if (command->verb == VERB_SET || command->verb == VERB_GET)
        return parse_setting(rest, command, problem);
    while (*(rest = skip_spaces(rest)))
        if (!parse_argument(&rest, command, problem))
            return false;
    return true;
}

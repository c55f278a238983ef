#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "preload/control/command.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

static int print_help(void) {
    fputs("Usage: prof ctl [--json] TARGET COMMAND...\n"
          "\n"
          "Give a profiled program a command, wait until it is carried out, and print the reply.\n"
          "TARGET is a pid or a control FIFO. The command reaches every process of its tree.\n"
          "\n"
          "Commands:\n",
          stdout);
    for (const struct verb_info *verb = verb_table; verb < verb_table + VERB_COUNT; verb++)
        if (!verb->needs_socket)
            printf("  %-36s %s\n", verb->usage, verb->help);
    fputs("\n"
          "Examples:\n"
          "  prof ctl 1234 start cpu 30s name=rush\n"
          "  prof ctl /tmp/app.ctl set heap_rate 64K\n"
          "  prof ctl --json 1234 status\n",
          stdout);
    return EXIT_SUCCESS;
}

/* The shell has taken the quotes off `name="two words"` and off an empty value. */
static char *append_word(char *line, const char *word) {
    if (!strncasecmp(word, "name=", strlen("name=")) && strchr(word, ' ') && line)
        return reconcat(line, line, " name=\"", word + strlen("name="), "\"", NULL);
    return reconcat(line, line ? line : "", line ? " " : "", *word ? word : "\"\"", NULL);
}

static bool is_well_formed(const char *line, struct problem *problem) {
    struct command command;
    if (strpbrk(line, "\r\n"))
        return refuse(problem, "give one command, on one line");
    if (!command_parse(line, &command, problem))
        return false;
    if (command.verb == VERB_NOTHING)
        return refuse(problem, "no command is given; see prof ctl --help");
    return !verb_table[command.verb].needs_socket || refuse(problem, "use `prof fetch`");
}

static int send_command(const char *target_text, const char *line, bool is_json) {
    struct problem problem;
    if (!is_well_formed(line, &problem)) {
        complain("%s", problem.text);
        return EXIT_USAGE;
    }
    struct target target;
    struct reply reply = {0};
    int connection = target_find(target_text, &target) ? target_send(&target, line) : -1;
    bool is_answered = connection >= 0 && target_receive(connection, &reply);
    if (is_answered && is_json)
        reply_print_json(&reply, stdout);
    else if (is_answered)
        reply_show(&reply, stdout);
    int status = is_answered && !reply.failed ? EXIT_SUCCESS : EXIT_FAILURE;
    reply_clear(&reply);
    return status;
}

int ctl_main(int count, char **arguments) {
    const char *target = NULL;
    char *line = NULL;
    bool is_json = false, wants_help = false;
    for (int i = 1; i < count; i++) {
        if (asks_for_help(arguments[i]))
            wants_help = true;
        else if (!strcmp(arguments[i], "--json"))
            is_json = true;
        else if (!target)
            target = arguments[i];
        else
            line = append_word(line, arguments[i]);
    }
    int status = EXIT_USAGE;
    if (wants_help)
        status = print_help();
    else if (line)
        status = send_command(target, line, is_json);
    else
        complain("ctl needs a target and a command; see prof ctl --help");
    free(line);
    return status;
}

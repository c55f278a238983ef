#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/grpc/client.h"
#include "preload/control/command.h"
#include "preload/control/settings.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

static int print_help(void) {
    fputs("Usage: prof ctl [--json] [--cacert FILE] [--token-file FILE] TARGET COMMAND...\n"
          "\n"
          "Give a profiled program a command, wait until it is carried out, and print the reply.\n"
          "TARGET is a pid or a control FIFO. The command reaches every process of its tree.\n"
          "\n"
          "Commands:\n",
          stdout);
    for (const struct verb_info *verb = verb_table; verb < verb_table + VERB_COUNT; verb++)
        if (!verb->needs_socket)
            printf("  %-36s %s\n", verb->usage, verb->help);
    const char *before =
        "\nThe settings are those of `prof run --help`. These are fixed at load:\n";
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        if (setting->fixed_at_load) {
            printf("%s%s", before, setting->name);
            before = ", ";
        }
    }
    fputs(".\n"
          "\n"
          "TARGET may also be a gRPC server: grpc://HOST:PORT, or with TLS grpcs://HOST:PORT.\n"
          "--cacert names the PEM file to trust, and --token-file the token to send (default\n"
          "$PROF_TOKEN). Its commands:\n",
          stdout);
    grpc_ctl_print_commands(stdout);
    fputs("\n"
          "Examples:\n"
          "  prof ctl 1234 start cpu 30s name=rush\n"
          "  prof ctl /tmp/app.ctl set heap_rate 64K\n"
          "  prof ctl grpc://localhost:7070 info\n"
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

/* Returns the exit status; for EXIT_SUCCESS there is a reply. */
static int ask_collector(const char *target_text, const char *line, struct reply *reply) {
    struct problem problem;
    if (!is_well_formed(line, &problem)) {
        complain("%s", problem.text);
        return EXIT_USAGE;
    }
    struct target target;
    int connection = target_find(target_text, &target) ? target_send(&target, line) : -1;
    return connection >= 0 && target_receive(connection, reply) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int send_command(const char *target, const struct remote_options *options, const char *line,
                        bool is_json) {
    struct reply reply = {0};
    int status = remote_is_grpc(target) ? grpc_ctl(target, options, line, &reply)
                                        : ask_collector(target, line, &reply);
    if (status == EXIT_SUCCESS) {
        (is_json ? reply_print_json : reply_show)(&reply, stdout);
        status = reply.failed ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    reply_clear(&reply);
    return status;
}

/* Not by getopt, since a command's words may begin with a dash. Takes `NAME=VALUE` or two words. */
static bool take_option(const char *name, char **arguments, int *position, const char **value) {
    const char *word = arguments[*position];
    size_t length = strlen(name);
    if (strncmp(word, name, length) != 0 ||
        (word[length] ? word[length] != '=' : !arguments[*position + 1]))
        return false;
    *value = word[length] ? word + length + 1 : arguments[++*position];
    return true;
}

int ctl_main(int count, char **arguments) {
    const char *target = NULL;
    char *line = NULL;
    bool is_json = false, wants_help = false;
    struct remote_options options = {0};
    for (int i = 1; i < count; i++) {
        if (take_option("--cacert", arguments, &i, &options.cacert) ||
            take_option("--token-file", arguments, &i, &options.token_file))
            continue;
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
        status = send_command(target, &options, line, is_json);
    else
        complain("ctl needs a target and a command; see prof ctl --help");
    free(line);
    return status;
}

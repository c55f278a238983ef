#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/launch.h"
#include "cli/preload_check.h"
#include "cli/serve/companion.h"
#include "preload/control/settings.h"
#include "proto/format.h"

#include <glob.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { WRITING_CHECKS = 3000, WRITING_PAUSE_US = 10000 };

struct run {
    bool with_jemalloc, serves;
    struct serve_options serve_options;
    struct server server;
    pid_t companion;
};

static int print_help(const struct cli_option *serve_options) {
    fputs("Usage: prof run [SETTINGS] [--jemalloc] [--http ADDR] [--grpc ADDR] -- CMD...\n"
          "\n"
          "Run a command with libprof.so preloaded, then show its top functions on stderr.\n"
          "The exit status is the command's.\n"
          "\n"
          "Settings (also LIBPROF_NAME in the environment):\n",
          stdout);
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        char flag[SETTING_VARIABLE_SIZE];
        snprintf(flag, sizeof flag, "%s", setting->name);
        for (char *underscore; (underscore = strchr(flag, '_'));)
            *underscore = '-';
        printf("  --%-16s%s\n%20s%s", flag, setting->help, "", setting->allowed);
        printf(*setting->default_text ? "; default %s\n" : "\n", setting->default_text);
    }
    fputs("  --jemalloc        Give the program jemalloc as its allocator\n"
          "\n"
          "To serve its profiles while it runs (see prof serve --help):\n",
          stdout);
    options_print(stdout, serve_options);
    fputs("\n"
          "Examples:\n"
          "  prof run -- sqlite3 app.db < work.sql\n"
          "  prof run --profiles heap --heap-rate 1 -- ./app\n"
          "  prof run --start manual --fifo /tmp/app.ctl -- ./server\n"
          "  prof run --http 6060 -- ./server\n",
          stdout);
    return EXIT_SUCCESS;
}

/* The value of the flag that came before `*rest`, which moves past it. NULL if there is none. */
static char *take_value(char *flag, char ***rest) {
    char *equals = strchr(flag, '=');
    if (equals)
        return equals + 1;
    return **rest && strcmp(**rest, "--") != 0 ? *(*rest)++ : NULL;
}

static const struct cli_option *find_option(const struct cli_option *table, const char *flag) {
    size_t length = strcspn(flag + 2, "=");
    for (const struct cli_option *option = table; option->help; option++)
        if (strlen(option->name) == length && !strncmp(option->name, flag + 2, length))
            return option;
    return NULL;
}

static bool take_option(const struct cli_option *option, char ***rest) {
    char *flag = *(*rest)++, *value = option->value ? take_value(flag, rest) : NULL;
    if (option->value ? !value : strchr(flag, '=') != NULL)
        return complain("--%s %s value; see prof run --help", option->name,
                        option->value ? "needs a" : "takes no");
    const char *allowed = option->take(option->target, value);
    return !allowed || complain("--%s takes %s, not '%s'", option->name, allowed, value);
}

/* Puts the setting in the environment, and moves `*rest` past it. */
static bool take_setting(char ***rest) {
    static struct settings scratch;
    char *flag = *(*rest)++;
    char name[SETTING_VARIABLE_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(flag + 2, "="), flag + 2);
    struct problem problem;
    const struct setting *setting = setting_find(name, &problem);
    if (!setting)
        return complain("%s", problem.text);
    const char *value = take_value(flag, rest);
    if (!value)
        return complain("%s needs a value: %s", flag, setting->allowed);
    if (!setting_assign(setting, &scratch, value, &problem))
        return complain("--%s %s: %s", name, value, problem.text);
    return setenv(setting_variable(setting, name), value, 1) == 0;
}

static bool is_still_writing(pid_t pid) {
    size_t count;
    struct collector *collectors = collectors_find(&count);
    bool is_writing = false;
    for (size_t i = 0; i < count; i++) {
        const struct reply *status = &collectors[i].status;
        is_writing |= reply_find_number(status, 0, "first_pid") == pid &&
                      !strcmp(reply_find(status, 0, "first_is_written"), "0");
    }
    collectors_free(collectors, count);
    return is_writing;
}

/* Takes over `pattern`, in which nothing comes from the user. Returns the last match, or NULL. */
static char *find_match(const char *folder, char *pattern, time_t not_before) {
    char *escaped = xmalloc(2 * strlen(folder) + strlen(pattern) + 2), *end = escaped,
         *match = NULL;
    for (; *folder; *end++ = *folder++)
        if (strchr("*?[\\", *folder))
            *end++ = '\\';
    stpcpy(stpcpy(end, "/"), pattern);
    glob_t found;
    if (glob(escaped, 0, NULL, &found) == 0) {
        struct stat file;
        for (size_t i = found.gl_pathc; i-- && !match;)
            if (stat(found.gl_pathv[i], &file) == 0 && file.st_mtime >= not_before)
                match = xstrdup(found.gl_pathv[i]);
    }
    globfree(&found);
    free(escaped);
    free(pattern);
    return match;
}

/* Not libprof.out/latest, which another run may have taken by now. */
static char *find_output_folder(const struct settings *settings, pid_t pid, time_t began) {
    const char *temporary = getenv("TMPDIR");
    char *folder = find_match(temporary && *temporary == '/' ? temporary : "/tmp",
                              formatted("libprof-*.%d.*", pid), began);
    if (folder)
        return folder;
    return *settings->dir ? xstrdup(settings->dir)
                          : find_match("libprof.out", formatted("*.%d", pid), began);
}

/* On stderr, because stdout may be the program's data. */
static void show_top(pid_t pid, time_t began) {
    static struct settings settings;
    settings_load(&settings, environ, NULL);
    char *folder = find_output_folder(&settings, pid, began), *file = NULL;
    for (enum kind kind = 0; folder && !file && kind < KIND_COUNT; kind++) {
        char *name = (char *)kind_table[kind].name;
        file = find_match(folder, formatted("*.%s.pprof", name), began);
        if (file && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
            top_main(5, (char *[]){"top", "--kind", name, "--", folder, NULL});
    }
    free(file);
    free(folder);
}

static void start_serving(pid_t pid, void *context) {
    struct run *run = context;
    if (run->serves)
        run->companion = companion_start(&run->server, pid);
}

static int run_command(char **command, struct run *run) {
    struct preload_obstacle obstacle = preload_obstacle(*command);
    if (obstacle.reason)
        complain("%s runs unprofiled: %s", *command, obstacle.reason);
    if (!obstacle.is_fatal && !launch_set_preload(run->with_jemalloc))
        return EXIT_FAILURE;
    time_t began = time(NULL) - 1; /* Files are stamped by a coarser clock. */
    struct launch_outcome outcome = launch(command, start_serving, run);
    if (!outcome.pid)
        return outcome.exit_status;
    /* A program that is killed does not wait for its files. */
    for (int i = 0; i < WRITING_CHECKS && is_still_writing(outcome.pid); i++)
        usleep(WRITING_PAUSE_US);
    companion_stop(run->companion);
    show_top(outcome.pid, began);
    return outcome.exit_status;
}

/* The addresses are bound first, so that a refusal comes before the command has done anything. */
static int serve_and_run(char **command, struct run *run) {
    if (!serve_options_have_address(&run->serve_options)) {
        complain("the options of serving need --http ADDR or --grpc ADDR; see prof run --help");
        return EXIT_USAGE;
    }
    int status = server_open(&run->server, &run->serve_options);
    if (!status)
        status = run_command(command, run);
    if (!run->companion)
        server_close(&run->server);
    return status;
}

static bool take_flag(char ***rest, struct run *run, const struct cli_option *serve_options) {
    const char *flag = **rest;
    if (flag[1] != '-')
        return complain("unknown option '%s'; see prof run --help", flag);
    if (!strcmp(flag, "--jemalloc")) {
        (*rest)++;
        return run->with_jemalloc = true;
    }
    const struct cli_option *option = find_option(serve_options, flag);
    run->serves |= option != NULL;
    return option ? take_option(option, rest) : take_setting(rest);
}

int run_main(int count, char **arguments) {
    (void)count;
    struct run run = {0};
    struct serve_option_table table = serve_option_table(&run.serve_options);
    char **rest = arguments + 1;
    while (*rest && **rest == '-' && strcmp(*rest, "--") != 0) {
        if (asks_for_help(*rest))
            return print_help(table.rows);
        if (!take_flag(&rest, &run, table.rows))
            return EXIT_USAGE;
    }
    char **command = rest + (*rest && !strcmp(*rest, "--"));
    if (!*command) {
        complain("run needs a command; see prof run --help");
        return EXIT_USAGE;
    }
    return run.serves ? serve_and_run(command, &run) : run_command(command, &run);
}

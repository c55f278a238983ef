#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/patient.h"
#include "cli/options.h"
#include "cli/report/json.h"
#include "cli/report/output.h"

#include <stdlib.h>

enum { MARK_COLUMNS = 4, TITLE_COLUMNS = 14, FACT_COLUMN = MARK_COLUMNS + TITLE_COLUMNS };

static int print_help(const struct cli_option *options) {
    fputs("Usage: prof doctor [--json]\n"
          "\n"
          "Profile a test program, and say what this machine allows you, what follows where it\n"
          "does not, and how to mend that. Run it as the user, and in the container, that your\n"
          "program runs in. The exit status is 1 only if nothing can be profiled.\n"
          "\n"
          "Options:\n",
          stdout);
    options_print(stdout, options);
    fputs("\n"
          "Examples:\n"
          "  prof doctor\n"
          "  sudo -u www-data prof doctor   what a service gets\n"
          "  prof doctor --json             the same, for a script\n",
          stdout);
    return EXIT_SUCCESS;
}

static void print_advice(struct output *output, const char *heading, const char *text) {
    int used = fprintf(output->stream, "%*s%-6s", FACT_COLUMN, "", heading);
    output_prose(output, used, "%s", text);
}

static void print_finding(struct output *output, const struct check *check,
                          const struct finding *finding) {
    output_style(output, finding->remedy ? STYLE_WARNING : STYLE_PLAIN);
    fprintf(output->stream, "%-*s%-*s", MARK_COLUMNS, finding->remedy ? "NO" : "ok", TITLE_COLUMNS,
            check->title);
    output_prose(output, FACT_COLUMN, "%s", finding->fact);
    if (finding->remedy) {
        print_advice(output, "So:", finding->effect);
        print_advice(output, "Mend:", finding->remedy);
    }
}

static void write_finding(struct json *json, const struct check *check,
                          const struct finding *finding) {
    json_open(json, check->key, '{');
    json_switch(json, "ok", !finding->remedy);
    json_text(json, "found", finding->fact);
    json_text(json, "effect", finding->effect);
    json_text(json, "remedy", finding->remedy);
    json_close(json, '}');
}

/* `json` is NULL for text. Returns whether all is well. */
static bool show_findings(const struct trial *trial, struct output *output, struct json *json) {
    bool is_all_well = true;
    for (const struct check *check = check_table; check->key; check++) {
        if (check->needs_profile && trial->failure)
            continue;
        struct finding finding = check->examine(trial);
        is_all_well &= !finding.remedy;
        if (json)
            write_finding(json, check, &finding);
        else
            print_finding(output, check, &finding);
        finding_clear(&finding);
    }
    return is_all_well;
}

static void show_json(const struct trial *trial, struct output *output) {
    struct json json = {.out = output->stream};
    json_open(&json, NULL, '{');
    json_switch(&json, "ok", !trial->failure);
    json_open(&json, "checks", '{');
    show_findings(trial, output, &json);
    json_close(&json, '}');
    json_close(&json, '}');
}

static void show_text(const struct trial *trial, struct output *output) {
    bool is_all_well = show_findings(trial, output, NULL);
    fprintf(output->stream, "\n%s\n",
            trial->failure ? "Profiling does not work here, so the other checks could not be made."
            : is_all_well  ? "Everything works. Try: prof run -- CMD"
                           : "Profiling works, within those limits. Try: prof run -- CMD");
}

int doctor_main(int count, char **arguments) {
    int status = count == 2 ? patient_main(arguments[1]) : -1;
    if (status >= 0)
        return status;

    bool is_json = false;
    const struct cli_option options[] = {
        {0, "json", NULL, "Print JSON", take_switch, &is_json, false}, {0}};
    struct words operands = {0};
    enum options_outcome outcome =
        options_parse((const struct cli_option *[]){options, NULL}, count, arguments, &operands);
    if (operands.count)
        complain("unexpected '%s'; see prof doctor --help", operands.items[0]);
    free(operands.items);
    if (outcome == OPTIONS_WANT_HELP)
        return print_help(options);
    if (outcome == OPTIONS_REFUSED || operands.count)
        return EXIT_USAGE;

    struct trial trial = trial_run();
    struct output output;
    output_begin(&output);
    (is_json ? show_json : show_text)(&trial, &output);
    status = output_finish(&output) && !trial.failure ? EXIT_SUCCESS : EXIT_FAILURE;
    trial_clear(&trial);
    return status;
}

#include "cli/report/pattern.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Profiles carry expressions too, and one that backtracks without end must not hang a report. */
enum { MOST_STEPS = 100000 };

struct pattern {
    char *literal;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static struct pattern *compile(const char *text, uint32_t options) {
    struct pattern *pattern = XCNEW(struct pattern);
    int error;
    PCRE2_SIZE offset;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &error, &offset, NULL);
    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->limits)
        xmalloc_failed(sizeof *pattern);
    pcre2_set_match_limit(pattern->limits, MOST_STEPS);
    return pattern;
}

struct pattern *pattern_create(const char *text) {
    struct pattern *pattern = compile(text, 0);
    pattern->literal = xstrdup(text);
    return pattern;
}

struct pattern *pattern_create_whole(const char *text) {
    return compile(text, PCRE2_ANCHORED | PCRE2_ENDANCHORED);
}

bool pattern_matches(struct pattern *pattern, const char *name) {
    if (pattern->literal && strstr(name, pattern->literal))
        return true;
    return pattern->code && pcre2_match(pattern->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0,
                                        0, pattern->match, pattern->limits) >= 0;
}

void pattern_destroy(struct pattern *pattern) {
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern->literal);
    free(pattern);
}

/* Matches function names against a REGEX, in Perl's syntax, which covers that of pprof. */
#pragma once

#include <stdbool.h>

struct pattern;

/* A name matches if the expression matches a part of it, or if it holds the text as it stands: so
 * `operator[]`, `main.(*T).run` and `libz.so.1+0x2a10` need no escapes. Never fails. */
struct pattern *pattern_create(const char *text);

/* The expression must match the whole name. One that is not valid matches nothing. */
struct pattern *pattern_create_whole(const char *text);

bool pattern_matches(struct pattern *pattern, const char *name);
void pattern_destroy(struct pattern *pattern);

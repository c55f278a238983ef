#include "cli/serve/http/query.h"

#include <libiberty/libiberty.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "preload/control/quantity.h"

const char *query_whole(const struct evhttp_request *request) {
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    return query ? query : "";
}

/* libevent's own parser refuses a whole query for one part without `=`, where Go skips that. */
const char *query_value(const struct evhttp_request *request, const char *name,
                        char value[QUERY_VALUE_SIZE]) {
    char *query = xstrdup(query_whole(request)), *rest = query, *part = NULL;
    while (rest && !part) {
        part = strsep(&rest, "&");
        if (strcmp(strsep(&part, "="), name) != 0)
            part = NULL;
    }
    char *decoded = part ? evhttp_uridecode(part, true, NULL) : NULL;
    snprintf(value, QUERY_VALUE_SIZE, "%s", decoded ? decoded : "");
    free(decoded);
    free(query);
    return value;
}

int64_t query_integer(const struct evhttp_request *request, const char *name) {
    char text[QUERY_VALUE_SIZE], *end;
    int64_t value = strtoll(query_value(request, name, text), &end, 10);
    return *end ? 0 : value;
}

/* What is too long stays too long, without overflowing. */
static int64_t to_nanoseconds(double seconds, int default_seconds) {
    return (int64_t)ceil((seconds > 0 ? fmin(seconds, INT32_MAX) : default_seconds) * SECOND_NS);
}

int64_t query_seconds_ns(const struct evhttp_request *request, int default_seconds) {
    char text[QUERY_VALUE_SIZE], *end;
    double seconds = strtod(query_value(request, "seconds", text), &end);
    return to_nanoseconds(*end ? 0 : seconds, default_seconds);
}

int64_t query_whole_seconds_ns(const struct evhttp_request *request, int default_seconds) {
    return to_nanoseconds((double)query_integer(request, "seconds"), default_seconds);
}

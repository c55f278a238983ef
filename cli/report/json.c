#include "cli/report/json.h"

#include <inttypes.h>

#include "preload/control/text.h"
#include "proto/value_format.h"

/* The members of the whole, and all objects in lists, begin lines. */
static void begin_value(struct json *json, const char *key, bool is_object) {
    if (json->needs_comma)
        fputc(',', json->out);
    if (json->depth == 1 || (json->depth > 1 && is_object && !key))
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    else if (json->needs_comma)
        fputc(' ', json->out);
    if (key)
        fprintf(json->out, "\"%s\": ", key);
    json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket) {
    begin_value(json, key, bracket == '{');
    fputc(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket) {
    fprintf(json->out, --json->depth ? "%c" : "\n%c\n", bracket);
    json->needs_comma = true;
}

void json_text(struct json *json, const char *key, const char *text) {
    begin_value(json, key, false);
    if (text)
        text_print_json(json->out, text);
    else
        fputs("null", json->out);
}

void json_integer(struct json *json, const char *key, int64_t value) {
    begin_value(json, key, false);
    fprintf(json->out, "%" PRId64, value);
}

void json_switch(struct json *json, const char *key, bool value) {
    begin_value(json, key, false);
    fputs(value ? "true" : "false", json->out);
}

void json_percent(struct json *json, const char *key, int64_t value, int64_t total) {
    begin_value(json, key, false);
    fprintf(json->out, "%.2f", value_percent(value, total));
}

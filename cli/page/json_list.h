/* Prints JSON arrays. `before` and `after` are the JSON around them, and are printed as they are.
 */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "preload/control/text.h"

struct json_list {
    FILE *out;
    bool has_items;
};

static inline struct json_list json_list_begin(FILE *out, const char *before) {
    fprintf(out, "%s[", before);
    return (struct json_list){out, false};
}

static inline void json_list_end(struct json_list *list, const char *after) {
    fprintf(list->out, "]%s", after);
}

/* Ends one array and begins another. */
static inline void json_list_next(struct json_list *list, const char *before) {
    json_list_end(list, "");
    *list = json_list_begin(list->out, before);
}

/* Returns the stream, on which the caller prints one item. */
static inline FILE *json_list_add(struct json_list *list) {
    if (list->has_items)
        fputc(',', list->out);
    list->has_items = true;
    return list->out;
}

static inline void json_list_add_number(struct json_list *list, int64_t number) {
    fprintf(json_list_add(list), "%" PRId64, number);
}

static inline void json_list_add_text(struct json_list *list, const char *text) {
    text_print_json(json_list_add(list), text);
}

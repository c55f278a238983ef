#include "preload/control/labels.h"

#include <string.h>

static const char *const reserved_keys[] = {
    "thread", "pid",  "tid",  "scope", "span",   "root_scope",  "root_span", "frame",
    "start",  "lock", "wait", "state", "holder", "parent_span", "bucket",
};

static char *trim(char *text) {
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        *--end = '\0';
    return text;
}

bool label_key_is_reserved(const char *key) {
    for (size_t i = 0; i < sizeof reserved_keys / sizeof *reserved_keys; i++)
        if (!strcmp(key, reserved_keys[i]))
            return true;
    return !strncmp(key, "pprof::", strlen("pprof::"));
}

static bool add_pair(struct labels *labels, char *pair, struct problem *problem) {
    char *equals = strchr(pair, '=');
    if (!equals)
        return refuse(problem, "'%.60s' is not key=value", pair);
    *equals = '\0';
    const char *key = trim(pair), *value = trim(equals + 1);
    if (!*key || !*value)
        return refuse(problem, "a label needs both a key and a value");
    if (label_key_is_reserved(key))
        return refuse(problem, "the key '%.60s' is reserved", key);
    for (size_t i = 0; i < labels->count; i++)
        if (!strcmp(labels->pairs[i].key, key))
            return refuse(problem, "the key '%.60s' is given twice", key);
    if (labels->count == MOST_LABELS)
        return refuse(problem, "at most %d labels are allowed", MOST_LABELS);
    labels->pairs[labels->count].key = key;
    labels->pairs[labels->count++].value = value;
    return true;
}

bool labels_parse(const char *text, struct labels *labels, struct problem *problem) {
    labels->count = 0;
    size_t length = strlen(text);
    if (length >= sizeof labels->storage)
        return refuse(problem, "at most %d bytes are allowed", LABELS_TEXT_SIZE - 1);
    char *rest = memcpy(labels->storage, text, length + 1);
    while (rest) {
        char *pair = trim(strsep(&rest, ","));
        if (*pair && !add_pair(labels, pair, problem))
            return false;
    }
    return true;
}

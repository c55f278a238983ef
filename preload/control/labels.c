#include "preload/control/labels.h"

#include <string.h>

const char *const own_label_keys[OWN_LABEL_COUNT] = {
    [LABEL_PID] = "pid",
    [LABEL_THREAD] = "thread",
    [LABEL_TID] = "tid",
    [LABEL_LOCK] = "lock",
    [LABEL_WAIT] = "wait",
    [LABEL_STATE] = "state",
    [LABEL_HOLDER] = "holder",
    [LABEL_SCOPE] = "scope",
    [LABEL_SPAN] = "span",
    [LABEL_ROOT_SCOPE] = "root_scope",
    [LABEL_ROOT_SPAN] = "root_span",
    [LABEL_PARENT_SPAN] = "parent_span",
    [LABEL_FRAME] = "frame",
    [LABEL_START] = "start",
    [LABEL_BUCKET] = "bucket",
};

static char *trim(char *text) {
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        *--end = '\0';
    return text;
}

bool label_key_is_reserved(const char *key) {
    for (enum own_label own = 0; own < OWN_LABEL_COUNT; own++)
        if (!strcmp(key, own_label_keys[own]))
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

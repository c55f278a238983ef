#include "cli/push/series.h"

#include <ctype.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "cli/complain.h"
#include "proto/conventions.h"
#include "proto/utf8.h"

#define KEY_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_."

enum { KEY_SIZE = 256, LONGEST_VALUE = 2048 };

static bool is_stores_own(const char *key) {
    return !strncmp(key, "__", 2) || !strcmp(key, "service_name");
}

/* Whether one of the first `count` words is `key`, or begins with it and an equals sign. */
static bool lists_key(const struct words *words, size_t count, const char *key) {
    for (size_t i = 0; i < count; i++)
        if (strcspn(words->items[i], "=") == strlen(key) &&
            !strncmp(words->items[i], key, strlen(key)))
            return true;
    return false;
}

/* The name's syntax has no quotes and no escapes. */
static bool is_fit_value(const char *value) {
    char *repaired = utf8_repair(value);
    bool is_fit = !repaired && *value && strlen(value) <= LONGEST_VALUE && !strpbrk(value, ",{}");
    free(repaired);
    for (; *value; value++)
        is_fit &= !iscntrl((unsigned char)*value);
    return is_fit;
}

static bool check_label(const struct words *labels, size_t index) {
    const char *pair = labels->items[index];
    size_t length = strspn(pair, KEY_LETTERS);
    if (!length || length >= KEY_SIZE || pair[length] != '=' || isdigit((unsigned char)*pair))
        return complain("--label takes KEY=VALUE, with a key of letters, digits, _ and . that "
                        "does not begin with a digit; not '%s'",
                        pair);
    char key[KEY_SIZE];
    snprintf(key, sizeof key, "%.*s", (int)length, pair);
    if (is_stores_own(key))
        return complain("the label %s is the server's own", key);
    if (lists_key(labels, index, key))
        return complain("the label %s is given twice", key);
    return is_fit_value(pair + length + 1) ||
           complain("the label %s needs 1 to %d bytes of UTF-8, with no comma, brace or control "
                    "character",
                    key, LONGEST_VALUE);
}

char *series_name(const char *service, const struct words *labels) {
    bool is_fit = (*service && !service[strspn(service, KEY_LETTERS "-/")]) ||
                  complain("--name takes letters, digits and _ . - /, not '%s'", service);
    if (is_fit && labels->count > MOST_FIXED_LABELS)
        is_fit = complain("at most %d labels are allowed", MOST_FIXED_LABELS);
    for (size_t i = 0; is_fit && i < labels->count; i++)
        is_fit = check_label(labels, i);
    if (!is_fit)
        return NULL;
    char *name = concat(service, "{", NULL);
    for (size_t i = 0; i < labels->count; i++)
        name = reconcat(name, name, i ? "," : "", labels->items[i], NULL);
    return reconcat(name, name, "}", NULL);
}

/* Each process of a fleet has threads and locks of its own. */
static bool is_left_out(const struct series *series, const char *key) {
    bool is_local = !strcmp(key, "thread") || !strcmp(key, "lock");
    return is_stores_own(key) ||
           lists_key(series->fixed_labels, series->fixed_labels->count, key) ||
           (is_local && !lists_key(series->kept_keys, series->kept_keys->count, key));
}

/* NULL if it is left out. */
static struct series_key *admit_key(struct series *series, const char *text) {
    char name[KEY_SIZE];
    snprintf(name, sizeof name, "%s%s", isdigit((unsigned char)*text) ? "_" : "", text);
    for (char *letter = name; *(letter += strspn(letter, KEY_LETTERS));)
        *letter = '_';
    for (size_t i = 0; i < series->key_count; i++)
        if (!strcmp(series->keys[i].name, name))
            return &series->keys[i];
    if (is_left_out(series, name))
        return NULL;
    if (series->key_count < MOST_SAMPLE_KEYS) {
        series->keys[series->key_count].name = xstrdup(name);
        return &series->keys[series->key_count++];
    }
    if (!series->is_full)
        complain("samples have over %d label keys; %s and later ones are left out",
                 MOST_SAMPLE_KEYS, name);
    series->is_full = true;
    return NULL;
}

static const char *admit_value(struct series_key *key, const char *value) {
    for (size_t i = 0; i < key->value_count; i++)
        if (!strcmp(key->values[i], value))
            return value;
    if (key->value_count < MOST_VALUES_OF_KEY)
        return key->values[key->value_count++] = xstrdup(value);
    if (!key->is_full)
        complain("the label %s has had %d values; new ones are sent as " OTHER_NAME, key->name,
                 MOST_VALUES_OF_KEY);
    key->is_full = true;
    return OTHER_NAME;
}

uint32_t series_pick_labels(struct series *series, struct profile *into, const struct profile *from,
                            const struct profile_sample *sample,
                            struct profile_label labels[MOST_SAMPLE_KEYS]) {
    bool is_taken[MOST_SAMPLE_KEYS] = {0}; /* Two keys may have become one. */
    uint32_t count = 0;
    for (uint32_t i = 0; i < sample->label_count; i++) {
        const struct profile_label *label = &sample->labels[i];
        /* The numbers are ids: of processes, threads, spans and frames. */
        struct series_key *key = label->text ? admit_key(series, from->strings[label->key]) : NULL;
        if (!key || is_taken[key - series->keys])
            continue;
        is_taken[key - series->keys] = true;
        labels[count] = (struct profile_label){.key = profile_add_string(into, key->name)};
        labels[count++].text =
            profile_add_string(into, admit_value(key, from->strings[label->text]));
    }
    return count;
}

void series_clear(struct series *series) {
    for (size_t i = 0; i < series->key_count; i++) {
        free(series->keys[i].name);
        for (size_t j = 0; j < series->keys[i].value_count; j++)
            free(series->keys[i].values[j]);
    }
}

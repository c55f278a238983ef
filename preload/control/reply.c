#include "preload/control/reply.h"

#include "preload/control/quantity.h"
#include "preload/control/text.h"

#include <libiberty/libiberty.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const char *const part_names[] = {
    [REPLY_SAY] = "say", [REPLY_TEXT] = "text", [REPLY_NUMBER] = "number", [REPLY_ITEM] = "item"};

static void add(struct reply *reply, enum reply_part part, const char *key, char *owned_value) {
    reply->entries = XRESIZEVEC(struct reply_entry, reply->entries, reply->count + 1);
    reply->entries[reply->count++] = (struct reply_entry){part, xstrdup(key), owned_value};
}

__attribute__((format(printf, 2, 0))) static void say(struct reply *reply, const char *format,
                                                      va_list arguments) {
    char *line;
    if (vasprintf(&line, format, arguments) < 0)
        xmalloc_failed(0);
    add(reply, REPLY_SAY, "", line);
}

void reply_say(struct reply *reply, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(reply, format, arguments);
    va_end(arguments);
}

void reply_fail(struct reply *reply, const char *format, ...) {
    reply->failed = true;
    va_list arguments;
    va_start(arguments, format);
    say(reply, format, arguments);
    va_end(arguments);
}

void reply_text(struct reply *reply, const char *key, const char *value) {
    add(reply, REPLY_TEXT, key, xstrdup(value));
}

void reply_number(struct reply *reply, const char *key, int64_t value) {
    char text[QUANTITY_TEXT_SIZE];
    add(reply, REPLY_NUMBER, key, xstrdup(quantity_format(QUANTITY_COUNT, value, text)));
}

void reply_item(struct reply *reply, const char *list) {
    add(reply, REPLY_ITEM, list, xstrdup(""));
}

void reply_clear(struct reply *reply) {
    for (size_t i = 0; i < reply->count; i++) {
        free(reply->entries[i].key);
        free(reply->entries[i].value);
    }
    free(reply->entries);
    free(reply->data);
    *reply = (struct reply){0};
}

size_t reply_next_item(const struct reply *reply, size_t position, const char *list) {
    for (; position < reply->count; position++)
        if (reply->entries[position].part == REPLY_ITEM &&
            !strcmp(reply->entries[position].key, list))
            return position + 1;
    return 0;
}

const char *reply_find(const struct reply *reply, size_t first, const char *key) {
    for (size_t i = first; i < reply->count && reply->entries[i].part != REPLY_ITEM; i++)
        if (!strcmp(reply->entries[i].key, key))
            return reply->entries[i].value;
    return "";
}

int64_t reply_find_number(const struct reply *reply, size_t first, const char *key) {
    return strtoll(reply_find(reply, first, key), NULL, 10);
}

void reply_write(const struct reply *reply, FILE *out) {
    for (size_t i = 0; i < reply->count; i++) {
        const struct reply_entry *entry = &reply->entries[i];
        fprintf(out, "%s %s%s", part_names[entry->part], entry->key, *entry->key ? " " : "");
        for (const char *letter = entry->value; *letter; letter++) {
            if (*letter == '\\' || *letter == '\n')
                fputc('\\', out);
            fputc(*letter == '\n' ? 'n' : *letter, out);
        }
        fputc('\n', out);
    }
    if (reply->data) {
        fprintf(out, "data %zu\n", reply->data_size);
        fwrite(reply->data, 1, reply->data_size, out);
    }
    fputs(reply->failed ? "failed\n" : "done\n", out);
}

static char *unescape(const char *text) {
    char *plain = xmalloc(strlen(text) + 1), *end = plain;
    for (; *text; text++) {
        if (*text == '\\' && text[1])
            *end++ = *++text == 'n' ? '\n' : *text;
        else
            *end++ = *text;
    }
    *end = '\0';
    return plain;
}

static bool read_data(struct reply *reply, const char *size_text, FILE *in) {
    int64_t size;
    if (reply->data || !quantity_parse(QUANTITY_COUNT, size_text, &size) || size > INT32_MAX)
        return false;
    reply->data = xmalloc(size);
    reply->data_size = size;
    return fread(reply->data, 1, size, in) == reply->data_size;
}

/* Lines of an unknown kind are skipped, so that a later collector can add some. */
static bool read_entry(struct reply *reply, char *line, FILE *in) {
    const char *name = strsep(&line, " ");
    if (!line)
        return true;
    if (!strcmp(name, "data"))
        return read_data(reply, line, in);
    for (enum reply_part part = 0; part < ARRAY_SIZE(part_names); part++) {
        if (strcmp(name, part_names[part]) != 0)
            continue;
        const char *key = part == REPLY_SAY ? "" : strsep(&line, " ");
        add(reply, part, key, unescape(line ? line : ""));
    }
    return true;
}

bool reply_read(struct reply *reply, FILE *in) {
    char *line = NULL;
    size_t capacity = 0;
    bool complete = false;
    for (ssize_t length; (length = getline(&line, &capacity, in)) > 0;) {
        if (line[length - 1] != '\n')
            break;
        line[length - 1] = '\0';
        reply->failed = !strcmp(line, "failed");
        complete = reply->failed || !strcmp(line, "done");
        if (complete || !read_entry(reply, line, in))
            break;
    }
    free(line);
    return complete;
}

static void print_json_facts(const struct reply *reply, size_t first, const char *separator,
                             FILE *out) {
    for (size_t i = first; i < reply->count && reply->entries[i].part != REPLY_ITEM; i++) {
        const struct reply_entry *entry = &reply->entries[i];
        if (entry->part == REPLY_SAY)
            continue;
        fputs(separator, out);
        separator = ", ";
        text_print_json(out, entry->key);
        fputs(": ", out);
        if (entry->part == REPLY_NUMBER)
            fprintf(out, "%lld", strtoll(entry->value, NULL, 10));
        else
            text_print_json(out, entry->value);
    }
}

/* A list's items follow one another, so a new name ends the list before it. */
static void print_json_lists(const struct reply *reply, FILE *out) {
    const char *list = NULL;
    for (size_t i = 0; i < reply->count; i++) {
        const struct reply_entry *entry = &reply->entries[i];
        if (entry->part != REPLY_ITEM)
            continue;
        if (list && !strcmp(list, entry->key)) {
            fputs(", {", out);
        } else {
            fputs(list ? "], " : ", ", out);
            text_print_json(out, list = entry->key);
            fputs(": [{", out);
        }
        print_json_facts(reply, i + 1, "", out);
        fputc('}', out);
    }
    fputs(list ? "]" : "", out);
}

void reply_print_json(const struct reply *reply, FILE *out) {
    fprintf(out, "{\"ok\": %s, \"messages\": [", reply->failed ? "false" : "true");
    const char *separator = "";
    for (size_t i = 0; i < reply->count; i++) {
        if (reply->entries[i].part == REPLY_SAY) {
            fputs(separator, out);
            separator = ", ";
            text_print_json(out, reply->entries[i].value);
        }
    }
    fputc(']', out);
    print_json_facts(reply, 0, ", ", out);
    print_json_lists(reply, out);
    fputs("}\n", out);
}

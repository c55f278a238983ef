/* A command's outcome, and its form on the control socket. Runs in the collector and in prof.
 *
 * A client sends one command line. The reply is lines, in which backslash and newline are escaped:
 *
 *     say TEXT            a line for people
 *     text KEY VALUE      a fact for programs
 *     number KEY VALUE
 *     item LIST           the facts that follow belong to a new element of this list
 *     data SIZE           followed by that many raw bytes
 *     done | failed       the end
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum reply_part { REPLY_SAY, REPLY_TEXT, REPLY_NUMBER, REPLY_ITEM };

struct reply_entry {
    enum reply_part part;
    char *key, *value; /* A line for people has the key "", an item the value "". */
};

/* Starts zeroed. */
struct reply {
    bool failed;
    struct reply_entry *entries;
    size_t count;
    uint8_t *data; /* From malloc; the reply owns it. */
    size_t data_size;
};

__attribute__((format(printf, 2, 3))) void reply_say(struct reply *reply, const char *format, ...);
__attribute__((format(printf, 2, 3))) void reply_fail(struct reply *reply, const char *format, ...);
void reply_text(struct reply *reply, const char *key, const char *value);
void reply_number(struct reply *reply, const char *key, int64_t value);
void reply_item(struct reply *reply, const char *list);
void reply_clear(struct reply *reply);

/* Where the facts of the list's next item after `position` begin; 0 if there is none. */
size_t reply_next_item(const struct reply *reply, size_t position, const char *list);

/* The value of `key` among the facts from entry `first` up to the next item, or "". */
const char *reply_find(const struct reply *reply, size_t first, const char *key);
/* The same as a number; 0 if it is missing. */
int64_t reply_find_number(const struct reply *reply, size_t first, const char *key);

void reply_write(const struct reply *reply, FILE *out);

/* False if the stream ends early or is not a reply. */
bool reply_read(struct reply *reply, FILE *in);

void reply_print_json(const struct reply *reply, FILE *out);

/* Writes JSON, minding the commas. `key` is NULL for an item of a list and for the whole. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out;
    int depth;
    bool needs_comma;
};

/* `bracket` is '{' or '[' to open, and its mate to close. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_text(struct json *json, const char *key, const char *text); /* NULL gives null. */
void json_integer(struct json *json, const char *key, int64_t value);
void json_switch(struct json *json, const char *key, bool value);
void json_percent(struct json *json, const char *key, int64_t value, int64_t total);

#include "preload/control/function_list.h"

#include <stdio.h>
#include <string.h>

static size_t length_to_separator(const char *text) {
    size_t length = 0;
    for (int depth = 0; text[length] && (text[length] != ',' || depth > 0); length++)
        depth += (strchr("<(", text[length]) != NULL) - (strchr(">)", text[length]) != NULL);
    return length;
}

static bool has_name(const struct function_list *list, const char *name, size_t length) {
    for (size_t i = 0; i < list->count; i++)
        if (!strncmp(list->names[i], name, length) && !list->names[i][length])
            return true;
    return false;
}

bool function_list_parse(const char *text, size_t most, struct function_list *list,
                         struct problem *problem) {
    list->count = 0;
    while (*(text += strspn(text, " ,"))) {
        const char *name = text;
        size_t length = length_to_separator(name);
        text += length;
        while (name[length - 1] == ' ')
            length--;
        if (length >= FUNCTION_NAME_SIZE)
            return refuse(problem, "a name may have at most %d bytes", FUNCTION_NAME_SIZE - 1);
        if (has_name(list, name, length))
            continue;
        if (list->count == most)
            return refuse(problem, "at most %zu function%s may be named", most,
                          most == 1 ? "" : "s");
        snprintf(list->names[list->count++], FUNCTION_NAME_SIZE, "%.*s", (int)length, name);
    }
    return true;
}

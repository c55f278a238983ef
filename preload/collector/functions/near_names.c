#include "preload/collector/functions/near_names.h"

#include "preload/control/problem.h"
#include "preload/symbols/function_search.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static void add_near(struct near_names *near, const char *text, size_t distance) {
    struct near_name name = {.distance = distance};
    snprintf(name.text, sizeof name.text, "%.*s", NEAR_NAME_SIZE - 1, text);
    size_t place = 0;
    for (size_t i = 0; i < near->count; i++) {
        if (!strcmp(near->names[i].text, name.text))
            return;
        place += near->names[i].distance <= distance;
    }
    if (place == MOST_NEAR_NAMES)
        return;
    near->count += near->count < MOST_NEAR_NAMES;
    memmove(&near->names[place + 1], &near->names[place], (near->count - 1 - place) * sizeof name);
    near->names[place] = name;
}

/* Without scopes, template arguments and parameters, and in lower case. */
static void last_word(const char *name, char word[NEAR_NAME_SIZE]) {
    size_t length = 0;
    for (int depth = 0; *name; name++) {
        depth += *name == '<' || *name == '(';
        if (!depth && *name == ':')
            length = 0;
        else if (!depth && length < NEAR_NAME_SIZE - 1)
            word[length++] = (char)tolower((unsigned char)*name);
        depth -= depth && (*name == '>' || *name == ')');
    }
    word[length] = '\0';
}

struct near_search {
    char word[NEAR_NAME_SIZE];
    struct near_names *near;
};

static void consider_near(void *context, const char *symbol, uint64_t start, uint64_t size) {
    (void)start, (void)size;
    const struct near_search *search = context;
    char name[DEMANGLED_NAME_SIZE], word[NEAR_NAME_SIZE];
    function_shown_name(symbol, name);
    last_word(name, word);
    struct suggestion suggestion = {.typed = search->word};
    suggestion_offer(&suggestion, word);
    if (suggestion.nearest)
        add_near(search->near, name, suggestion.distance);
}

void near_names_add(struct object *object, const char *name, struct near_names *near) {
    uint64_t address, start, end;
    if (!function_parse_address(object, name, &address)) {
        struct near_search search = {.near = near};
        last_word(name, search.word);
        object_visit_functions(object, consider_near, &search);
    } else if (object_function_bounds(object, address, &start, &end)) {
        struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
        object_describe_code(object, address, false, frames);
        add_near(near, frames[0].name, 0);
    }
}

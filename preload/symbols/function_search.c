#include "preload/symbols/function_search.h"

#include <ctype.h>
#include <libiberty/libiberty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_word_letter(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Demangling is slow, and a mangled symbol spells out the last word before any brackets. Operators
 * and a few names in std are the exceptions. */
static bool may_demangle_to(const char *symbol, const char *name) {
    const char *end = name + strcspn(name, "<({"), *word = end;
    while (word > name && is_word_letter(word[-1]))
        word--;
    return memmem(symbol, strlen(symbol), word, end - word) || strstr(name, "operator") ||
           !strncmp(name, "std::", strlen("std::"));
}

void function_shown_name(const char *symbol, char name[DEMANGLED_NAME_SIZE]) {
    char plain[DEMANGLED_NAME_SIZE];
    snprintf(plain, sizeof plain, "%.*s", (int)strcspn(symbol, "@"), symbol);
    demangle_symbol(plain, name);
}

bool function_is_named(const char *symbol, const char *name) {
    size_t length = strlen(name);
    bool starts_alike = !strncmp(symbol, name, length);
    if (starts_alike && (!symbol[length] || symbol[length] == '@'))
        return true;
    if (!starts_alike && (*symbol != '_' || !may_demangle_to(symbol, name)))
        return false;
    char shown[DEMANGLED_NAME_SIZE], wanted[DEMANGLED_NAME_SIZE];
    function_shown_name(symbol, shown);
    if (!strcmp(shown, name))
        return true;
    /* A clone of the function whose mangled name was given. */
    demangle_symbol(name, wanted);
    return starts_alike && symbol[length] == '.' && !strcmp(shown, wanted);
}

bool function_parse_address(const struct object *object, const char *name, uint64_t *address) {
    const char *library = object_library_name(object);
    size_t length = strlen(library);
    if (strncmp(name, library, length) != 0 || strncmp(name + length, "+0x", strlen("+0x")) != 0)
        return false;
    char *end;
    *address = strtoull(name + length + 1, &end, 16);
    return !*end;
}

struct search {
    const char *name;
    struct function_piece *pieces;
    size_t count;
    size_t first_split_off; /* From 1. */
};

static void consider(void *context, const char *symbol, uint64_t start, uint64_t size) {
    struct search *search = context;
    if (!function_is_named(symbol, search->name))
        return;
    for (size_t i = 0; i < search->count; i++)
        if (search->pieces[i].start == start)
            return;
    bool is_cold = strstr(symbol, ".cold"), is_part = strstr(symbol, ".part.");
    search->pieces = XRESIZEVEC(struct function_piece, search->pieces, search->count + 1);
    search->pieces[search->count++] =
        (struct function_piece){start, start + size, !is_cold && !is_part};
    if (is_part && !is_cold && !search->first_split_off)
        search->first_split_off = search->count;
}

size_t function_search(struct object *object, const char *name, struct function_piece **pieces) {
    struct search search = {.name = name};
    uint64_t address, start, end;
    if (!function_parse_address(object, name, &address))
        object_visit_functions(object, consider, &search);
    else if (object_function_bounds(object, address, &start, &end) && start == address)
        consider(&search, name, start, end - start);

    bool has_entry = false;
    for (size_t i = 0; i < search.count; i++) {
        struct function_piece *piece = &search.pieces[i];
        if (piece->start == piece->end &&
            object_function_bounds(object, piece->start, &start, &end))
            piece->end = end;
        has_entry |= piece->is_entry;
    }
    /* Its first lines were inlined into every caller. */
    if (!has_entry && search.first_split_off)
        search.pieces[search.first_split_off - 1].is_entry = true;
    *pieces = search.pieces;
    return search.count;
}

#include "preload/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

/* libiberty refuses longer C++ symbols, to protect the stack. */
enum { LONGEST_CXX_SYMBOL = DEMANGLE_RECURSION_LIMIT / 2 };

static const char ellipsis[] = "...";
enum { LONGEST_NAME = DEMANGLED_NAME_SIZE - sizeof ellipsis };

static const char *const clone_words[] = {
    "cold", "part", "isra", "constprop", "lto_priv", "localalias", "llvm", "__uniq", "specialized",
};

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_clone_word(const char *word, size_t length) {
    for (size_t i = 0; i < ARRAY_SIZE(clone_words); i++)
        if (strlen(clone_words[i]) == length && memcmp(word, clone_words[i], length) == 0)
            return true;
    return false;
}

/* A bare number counts only as the first suffix: `runtime.init.0` is a whole name in Go. */
static size_t length_without_clone_suffixes(const char *symbol) {
    const char *first_dot = strchr(symbol, '.'), *cut = NULL;
    size_t length;
    for (const char *dot = first_dot; dot && *dot; dot += 1 + length) {
        length = strcspn(dot + 1, ".");
        bool is_number = length > 0 && strspn(dot + 1, "0123456789") == length;
        bool is_word = is_clone_word(dot + 1, length);
        if (!is_number && !is_word)
            cut = NULL;
        else if (!cut && dot != symbol && (is_word || dot == first_dot))
            cut = dot;
    }
    return cut ? (size_t)(cut - symbol) : strlen(symbol);
}

struct output {
    char *text;
    size_t length;
    jmp_buf when_full;
};

/* Returns whether all of it fitted. */
static bool append(struct output *output, const char *piece, size_t length) {
    size_t room = LONGEST_NAME - output->length, kept = length < room ? length : room;
    memcpy(output->text + output->length, piece, kept);
    output->length += kept;
    output->text[output->length] = '\0';
    if (kept == length)
        return true;
    /* Half a UTF-8 character would make the name invalid. */
    while (output->length > 0 && (output->text[output->length - 1] & 0x80))
        output->length--;
    memcpy(output->text + output->length, ellipsis, sizeof ellipsis);
    return false;
}

/* Back references let a short symbol stand for terabytes, and this is the only way to stop. */
static void append_or_leave(const char *piece, size_t length, void *opaque) {
    struct output *output = opaque;
    if (!append(output, piece, length))
        longjmp(output->when_full, 1);
}

typedef int demangler(const char *symbol, int options, demangle_callbackref append, void *opaque);

static bool run_demangler(demangler *demangle, const char *symbol, struct output *output) {
    output->length = 0;
    if (setjmp(output->when_full))
        return true;
    return demangle(symbol, DMGL_NO_OPTS, append_or_leave, output) && output->length > 0;
}

/* What follows the list that opens at `list` and its qualifiers, or NULL if it never closes. */
static const char *skip_parameters(const char *list) {
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    int depth = 0;
    do {
        if (*list == '\0')
            return NULL;
        depth += (*list == '(') - (*list == ')');
        list++;
    } while (depth > 0);
    for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
        if (starts_with(list, qualifiers[i]))
            list += strlen(qualifiers[i]);
    return list;
}

/* libiberty leaves out only the outermost parameter list: not that of the function around a lambda
 * or a local class, nor that of the function behind a thunk. */
static void drop_parameters_and_tags(char *name, bool is_thunk) {
    char *kept = name;
    for (const char *next = name; *next;) {
        const char *after = NULL;
        if (starts_with(next, "[abi:") && (after = strchr(next, ']'))) {
            next = after + 1;
            continue;
        }
        if (*next == '(' && !starts_with(next, "(anonymous namespace)") && kept > name &&
            kept[-1] != ' ')
            after = skip_parameters(next);
        if (after && (starts_with(after, "::") || (is_thunk && *after == '\0')))
            next = after;
        else
            *kept++ = *next++;
    }
    *kept = '\0';
}

/* The name comes before the parameters, so the start of an overlong symbol is often enough. */
static bool demangle_cxx(const char *symbol, size_t length, struct output *output) {
    char start[LONGEST_CXX_SYMBOL + 1];
    length = length < LONGEST_CXX_SYMBOL ? length : LONGEST_CXX_SYMBOL;
    memcpy(start, symbol, length);
    start[length] = '\0';
    if (!run_demangler(cplus_demangle_v3_callback, start, output))
        return false;
    drop_parameters_and_tags(output->text,
                             starts_with(symbol, "_ZT") || starts_with(symbol, "_ZGT"));
    return true;
}

void demangle_symbol(const char *symbol, char name[DEMANGLED_NAME_SIZE]) {
    struct output output = {.text = name};
    size_t length = length_without_clone_suffixes(symbol);
    /* Rust goes first, because its legacy symbols are valid C++ as well. */
    if (run_demangler(rust_demangle_callback, symbol, &output))
        return;
    if (starts_with(symbol, "_Z") && demangle_cxx(symbol, length, &output))
        return;
    output.length = 0;
    append(&output, symbol, length);
}

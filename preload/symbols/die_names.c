#include "preload/symbols/die_names.h"

#include "preload/symbols/range_index.h"

#include <dwarf.h>
#include <libiberty/hashtab.h>
#include <libiberty/libiberty.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_REFERENCE_HOPS = 16, MAX_QUALIFIERS = 32 };

/* An entry does not know its parent, so a unit is indexed when one of its names needs that. */
struct unit_scopes {
    Dwarf_CU *unit;
    struct range_index scopes; /* The offsets below each scope; the value points to its entry. */
};

struct die_names {
    struct name_pool *pool;
    htab_t units;
};

/* What an entry and those that it refers to say about one function, class or namespace. */
struct declaration {
    Dwarf_Die die; /* The last of them, which lies in the scope that declares it. */
    const char *name, *linkage_name;
    int line;
};

static hashval_t hash_unit(const void *entry) {
    return htab_hash_pointer(((const struct unit_scopes *)entry)->unit);
}

static int is_same_unit(const void *left, const void *right) {
    return ((const struct unit_scopes *)left)->unit == ((const struct unit_scopes *)right)->unit;
}

static void free_unit(void *entry) {
    range_index_free(&((struct unit_scopes *)entry)->scopes);
    free(entry);
}

struct die_names *die_names_create(struct name_pool *pool) {
    struct die_names *names = XNEW(struct die_names);
    names->pool = pool;
    names->units = htab_create_alloc(13, hash_unit, is_same_unit, free_unit, xcalloc, free);
    return names;
}

void die_names_destroy(struct die_names *names) {
    htab_delete(names->units);
    free(names);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr(die, name, &attribute));
    return text && text[0] ? text : NULL;
}

static bool follow_reference(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, DW_AT_abstract_origin, &attribute) &&
        !dwarf_attr(die, DW_AT_specification, &attribute) &&
        !dwarf_attr(die, DW_AT_signature, &attribute))
        return false;
    /* These point into a .debug_sup file, but libdw would look them up in this one. */
    if (attribute.form == DW_FORM_ref_sup4 || attribute.form == DW_FORM_ref_sup8)
        return false;
    Dwarf_Die target;
    if (!dwarf_formref_die(&attribute, &target))
        return false;
    *die = target;
    return true;
}

static struct declaration read_declaration(Dwarf_Die *die) {
    struct declaration found = {.die = *die};
    for (int hops = 0; hops < MAX_REFERENCE_HOPS; hops++) {
        if (!found.name)
            found.name = string_attribute(&found.die, DW_AT_name);
        if (!found.linkage_name)
            found.linkage_name = string_attribute(&found.die, DW_AT_linkage_name);
        if (!found.linkage_name)
            found.linkage_name = string_attribute(&found.die, DW_AT_MIPS_linkage_name);
        Dwarf_Attribute attribute;
        Dwarf_Word line;
        if (!found.line && dwarf_attr(&found.die, DW_AT_decl_line, &attribute) &&
            dwarf_formudata(&attribute, &line) == 0 && line <= INT_MAX)
            found.line = (int)line;
        if (!follow_reference(&found.die))
            break;
    }
    return found;
}

int die_start_line(Dwarf_Die *function) {
    return read_declaration(function).line;
}

bool die_tag_may_hold_functions(int tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block;
}

static void index_scopes(struct range_index *scopes, Dwarf_Die *parent, Dwarf_Off parent_end,
                         int depth) {
    Dwarf_Die child, sibling;
    if (depth > DIE_MAX_NESTING || dwarf_child(parent, &child) != 0)
        return;
    for (;; child = sibling) {
        bool is_last = dwarf_siblingof(&child, &sibling) != 0;
        int tag = dwarf_tag(&child);
        if (die_tag_may_hold_functions(tag) && dwarf_haschildren(&child) > 0) {
            Dwarf_Off offset = dwarf_cuoffset(&child);
            Dwarf_Off end = is_last ? parent_end : dwarf_cuoffset(&sibling);
            if (tag != DW_TAG_lexical_block)
                range_index_add(scopes, offset + 1, end, (uintptr_t)child.addr);
            index_scopes(scopes, &child, end, depth + 1);
        }
        if (is_last)
            return;
    }
}

static bool is_c(Dwarf_Die *unit) {
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static bool find_scope(struct die_names *names, Dwarf_Die *die, Dwarf_Die *scope) {
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL) || is_c(&unit))
        return false;
    struct unit_scopes key = {.unit = die->cu};
    void **slot = htab_find_slot(names->units, &key, INSERT);
    if (!*slot) {
        index_scopes(&key.scopes, &unit, UINT64_MAX, 0);
        range_index_sort(&key.scopes);
        *slot = xmemdup(&key, sizeof key, sizeof key);
    }
    const struct unit_scopes *indexed = *slot;
    const struct range *range = range_index_find(&indexed->scopes, dwarf_cuoffset(die));
    return range && dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), (void *)range->value, scope);
}

static const char *name_unnamed_scope(Dwarf_Die *scope, const char *member_name) {
    if (dwarf_tag(scope) == DW_TAG_namespace)
        return "(anonymous namespace)";
    bool is_lambda = strncmp(member_name, "operator()", strlen("operator()")) == 0;
    return is_lambda ? "{lambda}" : "{unnamed type}";
}

/* In C a linkage name is an assembler alias such as __GI_memcpy, and the plain name is better. */
static bool is_mangled(const char *linkage_name) {
    return linkage_name && linkage_name[0] == '_' &&
           (linkage_name[1] == 'Z' || linkage_name[1] == 'R');
}

/* gcc gives no linkage name to a function that other units cannot see. */
static const char *qualify(struct die_names *names, struct declaration declaration) {
    const char *name = name_pool_format(names->pool, "%s", declaration.name);
    Dwarf_Die scope;
    for (int i = 0; i < MAX_QUALIFIERS && find_scope(names, &declaration.die, &scope); i++) {
        declaration = read_declaration(&scope);
        if (dwarf_tag(&scope) == DW_TAG_subprogram && is_mangled(declaration.linkage_name)) {
            const char *function = name_pool_symbol(names->pool, declaration.linkage_name).name;
            return name_pool_format(names->pool, "%s::%s", function, name);
        }
        const char *qualifier = declaration.name;
        if (!qualifier)
            qualifier = name_unnamed_scope(&scope, name);
        name = name_pool_format(names->pool, "%s::%s", qualifier, name);
    }
    return name;
}

struct symbol_name die_names_function(struct die_names *names, Dwarf_Die *function) {
    struct declaration declaration = read_declaration(function);
    struct symbol_name result = {0};
    if (declaration.linkage_name)
        result = name_pool_symbol(names->pool, declaration.linkage_name);
    bool is_demangled = is_mangled(declaration.linkage_name) && result.name != result.system_name;
    if (!is_demangled && declaration.name)
        result.name = qualify(names, declaration);
    if (!result.system_name)
        result.system_name = result.name;
    return result;
}

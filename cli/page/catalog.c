#include "cli/page/catalog.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "cli/page/json_list.h"
#include "cli/report/frames.h"
#include "proto/array.h"
#include "proto/id_index.h"

struct origin {
    const char *file, *binary;
};

struct node {
    uint32_t parent, function;
};

struct label {
    profile_string key, text;
    int64_t number;
};

struct catalog {
    struct profile *names, *label_texts; /* Only their string tables are used. */
    struct origin *origins;              /* A function's id is that of its name. */
    struct node *nodes;
    struct label *labels;
    size_t function_count, node_count, label_count;
    htab_t node_index, label_index;
};

struct catalog *catalog_create(void) {
    struct catalog *catalog = XNEW(struct catalog);
    *catalog = (struct catalog){.names = profile_create(),
                                .label_texts = profile_create(),
                                .node_index = id_index_create(),
                                .label_index = id_index_create()};
    ARRAY_APPEND(catalog->origins, catalog->function_count, ((struct origin){"", ""}));
    ARRAY_APPEND(catalog->nodes, catalog->node_count, (struct node){0});
    ARRAY_APPEND(catalog->labels, catalog->label_count, (struct label){0});
    return catalog;
}

void catalog_destroy(struct catalog *catalog) {
    profile_destroy(catalog->names);
    profile_destroy(catalog->label_texts);
    htab_delete(catalog->node_index);
    htab_delete(catalog->label_index);
    free(catalog->origins);
    free(catalog->nodes);
    free(catalog->labels);
    free(catalog);
}

static struct origin origin_of(const struct profile *profile,
                               const struct profile_location *location, size_t depth) {
    struct origin origin = {"", ""};
    if (depth < location->line_count)
        origin.file =
            profile->strings[profile->functions[location->lines[depth].function_id - 1].filename];
    if (location->mapping_id)
        origin.binary =
            lbasename(profile->strings[profile->mappings[location->mapping_id - 1].filename]);
    return origin;
}

/* Returns, from malloc, the function of each frame. */
static uint32_t *add_functions(struct catalog *catalog, const struct profile *profile,
                               const struct frames *frames) {
    uint32_t *functions = XCNEWVEC(uint32_t, frames->count);
    for (size_t i = 0; i < profile->location_count; i++) {
        struct frame_list inlined = frames_of_location(frames, i + 1);
        for (size_t depth = 0; depth < inlined.count; depth++) {
            uint32_t frame = inlined.ids[depth];
            functions[frame] = profile_add_string(catalog->names, frames->items[frame].name);
            if (functions[frame] == catalog->function_count)
                ARRAY_APPEND(catalog->origins, catalog->function_count,
                             origin_of(profile, &profile->locations[i], depth));
        }
    }
    return functions;
}

/* Neither nodes nor labels have padding. */
static bool node_equals(const void *nodes, uint32_t id, const void *wanted) {
    return memcmp((const struct node *)nodes + id, wanted, sizeof(struct node)) == 0;
}

static bool label_equals(const void *labels, uint32_t id, const void *wanted) {
    return memcmp((const struct label *)labels + id, wanted, sizeof(struct label)) == 0;
}

static uint32_t add_node(struct catalog *catalog, struct node node) {
    struct id_query query = {XXH3_64bits(&node, sizeof node), node_equals, catalog->nodes, &node};
    uint32_t id = id_index_intern(catalog->node_index, &query, catalog->node_count);
    if (id == catalog->node_count)
        ARRAY_APPEND(catalog->nodes, catalog->node_count, node);
    return id;
}

uint32_t *catalog_add_stacks(struct catalog *catalog, const struct profile *profile) {
    struct frames frames = frames_create(profile, FRAMES_BY_FUNCTION);
    uint32_t *functions = add_functions(catalog, profile, &frames);
    uint32_t *leaves = XCNEWVEC(uint32_t, profile->sample_count);
    for (size_t i = 0; i < profile->sample_count; i++) {
        struct frame_list stack = frames_of_sample(&frames, &profile->samples[i]);
        for (size_t depth = stack.count; depth-- > 0;)
            leaves[i] = add_node(catalog, (struct node){leaves[i], functions[stack.ids[depth]]});
    }
    free(functions);
    frames_free(&frames);
    return leaves;
}

uint32_t catalog_add_label(struct catalog *catalog, const struct profile *profile,
                           const struct profile_label *from) {
    struct label label = {profile_add_string(catalog->label_texts, profile->strings[from->key]),
                          profile_add_string(catalog->label_texts, profile->strings[from->text]),
                          from->number};
    struct id_query query = {XXH3_64bits(&label, sizeof label), label_equals, catalog->labels,
                             &label};
    uint32_t id = id_index_intern(catalog->label_index, &query, catalog->label_count);
    if (id == catalog->label_count)
        ARRAY_APPEND(catalog->labels, catalog->label_count, label);
    return id;
}

static void print_functions(FILE *out, const struct catalog *catalog) {
    struct json_list list = json_list_begin(out, "{\"names\":");
    for (size_t i = 0; i < catalog->function_count; i++)
        json_list_add_text(&list, catalog->names->strings[i]);
    json_list_next(&list, ",\"files\":");
    for (size_t i = 0; i < catalog->function_count; i++)
        json_list_add_text(&list, catalog->origins[i].file);
    json_list_next(&list, ",\"binaries\":");
    for (size_t i = 0; i < catalog->function_count; i++)
        json_list_add_text(&list, catalog->origins[i].binary);
    json_list_end(&list, "}");
}

static void print_tree(FILE *out, const struct catalog *catalog) {
    /* Most steps are 1, which compresses and parses far better than the parents' ids. */
    struct json_list list = json_list_begin(out, "{\"stepsToParent\":");
    for (size_t i = 0; i < catalog->node_count; i++)
        json_list_add_number(&list, (int64_t)i - catalog->nodes[i].parent);
    json_list_next(&list, ",\"functions\":");
    for (size_t i = 0; i < catalog->node_count; i++)
        json_list_add_number(&list, catalog->nodes[i].function);
    json_list_end(&list, "}");
}

static void print_labels(FILE *out, const struct catalog *catalog) {
    const char **texts = catalog->label_texts->strings;
    struct json_list list = json_list_begin(out, "{\"keys\":");
    for (size_t i = 0; i < catalog->label_count; i++)
        json_list_add_text(&list, texts[catalog->labels[i].key]);
    json_list_next(&list, ",\"values\":");
    for (size_t i = 0; i < catalog->label_count; i++) {
        const struct label *label = &catalog->labels[i];
        if (i == 0 || label->text)
            json_list_add_text(&list, texts[label->text]);
        else
            json_list_add_number(&list, label->number);
    }
    json_list_end(&list, "}");
}

void catalog_print(FILE *out, const struct catalog *catalog) {
    fputs("\"functions\":", out);
    print_functions(out, catalog);
    fputs(",\"tree\":", out);
    print_tree(out, catalog);
    fputs(",\"labels\":", out);
    print_labels(out, catalog);
}

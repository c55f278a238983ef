#include "cli/page/catalog.h"

#include <stdlib.h>

#include "cli/report/frames.h"
#include "cli/report/legend.h"
#include "proto/array.h"
#include "proto/pair_index.h"

struct origin {
    const char *file, *binary;
};

struct catalog {
    struct profile *names, *label_texts; /* Only their string tables are used. */
    struct origin *origins;              /* A function's id is that of its name. */
    size_t function_count;
    struct pair_index nodes;  /* Of parent and function. */
    struct pair_index labels; /* Of key and value; the key is negated if the value is a number. */
};

struct catalog *catalog_create(void) {
    struct catalog *catalog = XNEW(struct catalog);
    *catalog = (struct catalog){.names = profile_create(), .label_texts = profile_create()};
    ARRAY_APPEND(catalog->origins, catalog->function_count, ((struct origin){"", ""}));
    pair_index_add(&catalog->nodes, 0, 0);
    pair_index_add(&catalog->labels, 0, 0);
    return catalog;
}

void catalog_destroy(struct catalog *catalog) {
    profile_destroy(catalog->names);
    profile_destroy(catalog->label_texts);
    free(catalog->origins);
    pair_index_free(&catalog->nodes);
    pair_index_free(&catalog->labels);
    free(catalog);
}

static struct origin origin_of(const struct profile *profile,
                               const struct profile_location *location, size_t depth) {
    struct origin origin = {"", lbasename(profile_mapping_path(profile, location->mapping_id))};
    if (depth < location->line_count)
        origin.file =
            profile->strings[profile->functions[location->lines[depth].function_id - 1].filename];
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

uint32_t *catalog_add_stacks(struct catalog *catalog, const struct profile *profile) {
    struct frames frames = frames_create(profile, FRAMES_BY_FUNCTION);
    uint32_t *functions = add_functions(catalog, profile, &frames);
    uint32_t *leaves = XCNEWVEC(uint32_t, profile->sample_count);
    for (size_t i = 0; i < profile->sample_count; i++) {
        struct frame_list stack = frames_of_sample(&frames, &profile->samples[i]);
        for (size_t depth = stack.count; depth-- > 0;)
            leaves[i] = pair_index_add(&catalog->nodes, leaves[i], functions[stack.ids[depth]]);
    }
    free(functions);
    frames_free(&frames);
    return leaves;
}

uint32_t catalog_add_label(struct catalog *catalog, const struct profile *profile,
                           const struct profile_label *label) {
    int64_t key = profile_add_string(catalog->label_texts, profile->strings[label->key]);
    profile_string text = profile_add_string(catalog->label_texts, profile->strings[label->text]);
    return key ? pair_index_add(&catalog->labels, text ? key : -key, text ? text : label->number)
               : 0;
}

static void print_functions(struct json *json, const struct catalog *catalog) {
    json_open(json, "functions", '[');
    for (size_t i = 0; i < catalog->function_count; i++) {
        const char *name = catalog->names->strings[i];
        json_open(json, NULL, '[');
        json_text(json, NULL, name);
        json_text(json, NULL, catalog->origins[i].file);
        json_text(json, NULL, catalog->origins[i].binary);
        json_text(json, NULL, legend_explain_frame(name));
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void print_tree(struct json *json, const struct pair_index *nodes) {
    /* Most steps are 1, which compresses and parses far better than the parents' ids. */
    json_open(json, "stepsToParent", '[');
    for (size_t i = 0; i < nodes->count; i++)
        json_integer(json, NULL, (int64_t)i - nodes->pairs[i].first);
    json_close(json, ']');
    json_open(json, "nodeFunctions", '[');
    for (size_t i = 0; i < nodes->count; i++)
        json_integer(json, NULL, nodes->pairs[i].second);
    json_close(json, ']');
}

static void print_labels(struct json *json, const struct catalog *catalog) {
    const char **texts = catalog->label_texts->strings;
    json_open(json, "labels", '[');
    for (size_t i = 0; i < catalog->labels.count; i++) {
        struct pair label = catalog->labels.pairs[i];
        json_open(json, NULL, '[');
        json_text(json, NULL, texts[llabs(label.first)]);
        if (label.first < 0)
            json_integer(json, NULL, label.second);
        else
            json_text(json, NULL, texts[label.second]);
        json_close(json, ']');
    }
    json_close(json, ']');
}

void catalog_print(struct json *json, const struct catalog *catalog) {
    print_functions(json, catalog);
    print_tree(json, &catalog->nodes);
    print_labels(json, catalog);
}

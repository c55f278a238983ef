#include "cli/page/page_data.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page/catalog.h"
#include "cli/report/folder.h"
#include "cli/report/legend.h"
#include "cli/report/sample_labels.h"
#include "proto/unit.h"

static void print_measures(struct json *json, const struct view *view) {
    static const char *const dimensions[] = {
        [UNIT_OTHER] = "other", [UNIT_TIME] = "time", [UNIT_SIZE] = "size"};
    const struct profile *profile = view->profile;
    json_integer(json, "defaultMeasure", view->column);
    json_open(json, "measures", '[');
    for (size_t column = 0; column < profile->sample_type_count; column++) {
        const char *name = profile->strings[profile->sample_types[column].type];
        struct unit unit = unit_from_name(profile->strings[profile->sample_types[column].unit]);
        json_open(json, NULL, '{');
        json_text(json, "name", name);
        json_text(json, "flat", legend_for(view->kind, name).flat);
        json_text(json, "dimension", dimensions[unit.dimension]);
        json_integer(json, "factor", unit.factor);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void print_sources(struct json *json, const char *key, const struct input *input) {
    json_open(json, key, '[');
    for (size_t i = 0; i < input->file_count; i++) {
        /* libprof's names begin with PROGRAM.PID. */
        const char *name = lbasename(input->files[i].path);
        char *kind = folder_kind_in_name(name);
        char *program = xstrndup(name, kind ? strcspn(name, ".") : 0);
        json_open(json, NULL, '{');
        json_text(json, "program", program);
        json_integer(json, "pid", kind ? strtol(name + strlen(program) + 1, NULL, 10) : 0);
        json_integer(json, "startNs", input->files[i].summary->time_ns);
        json_close(json, '}');
        free(program);
        free(kind);
    }
    json_close(json, ']');
}

static void print_facts(struct json *json, const struct view *view) {
    json_text(json, "kind", view->kind);
    json_text(json, "command", view->command);
    json_integer(json, "durationNs", view->duration_ns);
    json_switch(json, "hasBase", view->is_difference);
    json_switch(json, "isFiltered", view->is_filtered);
    json_text(json, "whyEmpty",
              view->unfiltered_total ? "No sample passes the filters that prof report was given."
                                     : legend_explain_emptiness(view->kind));
    json_open(json, "notes", '[');
    for (size_t i = 0; i < view->notes.count; i++)
        json_text(json, NULL, view->notes.items[i]);
    json_close(json, ']');
    print_sources(json, "sources", &view->input);
    print_sources(json, "baseSources", &view->base);
    print_measures(json, view);
}

/* The page takes the base's samples last, with their own sign and without BASE_LABEL. */
struct sample_order {
    size_t *indexes;
    size_t first_base;
    profile_string base_key;
};

static struct sample_order order_samples(const struct profile *profile) {
    struct sample_order order = {XCNEWVEC(size_t, profile->sample_count), 0,
                                 profile_find_string(profile, BASE_LABEL)};
    size_t last = profile->sample_count;
    for (size_t i = 0; i < profile->sample_count; i++)
        order.indexes[sample_label(&profile->samples[i], order.base_key) ? --last
                                                                         : order.first_base++] = i;
    return order;
}

static void print_values(struct json *json, const struct profile *profile,
                         const struct sample_order *order) {
    json_open(json, "values", '[');
    for (size_t column = 0; column < profile->sample_type_count; column++) {
        json_open(json, NULL, '[');
        for (size_t i = 0; i < profile->sample_count; i++) {
            /* The sum makes every value safe to negate. */
            int64_t value =
                profile_value_sum(profile->samples[order->indexes[i]].values[column], 0);
            json_integer(json, NULL, i < order->first_base ? value : -value);
        }
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void print_label_ids(struct json *json, const struct profile *profile,
                            const struct sample_order *order, struct catalog *catalog) {
    json_open(json, "labelIds", '[');
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[order->indexes[i]];
        for (uint32_t j = 0; j < sample->label_count; j++) {
            const struct profile_label *label = &sample->labels[j];
            uint32_t id = catalog_add_label(catalog, profile, label);
            if (id && label->key != order->base_key)
                json_integer(json, NULL, id);
        }
        json_integer(json, NULL, 0);
    }
    json_close(json, ']');
}

static void print_samples(struct json *json, const struct profile *profile,
                          struct catalog *catalog) {
    struct sample_order order = order_samples(profile);
    uint32_t *nodes = catalog_add_stacks(catalog, profile);
    json_integer(json, "firstBaseSample", (int64_t)order.first_base);
    json_open(json, "nodes", '[');
    for (size_t i = 0; i < profile->sample_count; i++)
        json_integer(json, NULL, nodes[order.indexes[i]]);
    json_close(json, ']');
    print_values(json, profile, &order);
    print_label_ids(json, profile, &order, catalog);
    free(nodes);
    free(order.indexes);
}

void page_data_print(FILE *out, const struct window *window) {
    struct catalog *catalog = catalog_create();
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_open(&json, "profiles", '[');
    for (size_t i = 0; i < window->count; i++) {
        json_open(&json, NULL, '{');
        print_facts(&json, &window->views[i]);
        print_samples(&json, window->views[i].profile, catalog);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    catalog_print(&json, catalog);
    json_close(&json, '}');
    catalog_destroy(catalog);
}

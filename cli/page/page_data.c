#include "cli/page/page_data.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page/catalog.h"
#include "cli/page/json_list.h"
#include "cli/report/folder.h"
#include "cli/report/legend.h"
#include "cli/report/sample_labels.h"
#include "proto/unit.h"

static const char *json_bool(bool value) {
    return value ? "true" : "false";
}

static void print_text_after(FILE *out, const char *before, const char *text) {
    fputs(before, out);
    text_print_json(out, text);
}

static void print_measure(FILE *out, const struct view *view, size_t column) {
    static const char *const dimensions[] = {
        [UNIT_OTHER] = "other", [UNIT_TIME] = "time", [UNIT_SIZE] = "size"};
    const struct profile *profile = view->profile;
    const char *name = profile->strings[profile->sample_types[column].type];
    struct unit unit = unit_from_name(profile->strings[profile->sample_types[column].unit]);
    print_text_after(out, "{\"name\":", name);
    print_text_after(out, ",\"flat\":", legend_for(view->kind, name).flat);
    fprintf(out, ",\"dimension\":\"%s\",\"factor\":%" PRId64 "}", dimensions[unit.dimension],
            unit.factor);
}

static void add_sources(struct json_list *list, const struct view *view, bool is_base) {
    const struct input *input = is_base ? &view->base : &view->input;
    for (const struct input_file *file = input->files; file < input->files + input->file_count;
         file++) {
        /* libprof's names begin with PROGRAM.PID. */
        char *kind = folder_kind_in_name(file->path);
        const char *name = lbasename(file->path);
        char *program = xstrndup(name, kind ? strcspn(name, ".") : 0);
        long pid = kind ? strtol(name + strlen(program) + 1, NULL, 10) : 0;
        FILE *out = json_list_add(list);
        print_text_after(out, "{\"program\":", program);
        fprintf(out, ",\"pid\":%ld,\"isBase\":%s,\"startNs\":%" PRId64 "}", pid, json_bool(is_base),
                file->summary->time_ns);
        free(program);
        free(kind);
    }
}

static void print_facts(FILE *out, const struct view *view) {
    print_text_after(out, "\"kind\":", view->kind);
    print_text_after(out, ",\"command\":", view->command ? view->command : "");
    fprintf(out, ",\"durationNs\":%" PRId64 ",\"defaultMeasure\":%d", view->duration_ns,
            view->column);
    fprintf(out, ",\"hasBase\":%s,\"isFiltered\":%s", json_bool(view->is_difference),
            json_bool(view->is_filtered));

    struct json_list list = json_list_begin(out, ",\"notes\":");
    for (size_t i = 0; i < view->main_file->comment_count; i++) {
        const char *note = comment_after(view->main_file, i, COMMENT_NOTE);
        if (note)
            json_list_add_text(&list, note);
    }
    json_list_next(&list, ",\"sources\":");
    add_sources(&list, view, false);
    add_sources(&list, view, true);
    json_list_next(&list, ",\"measures\":");
    for (size_t column = 0; column < view->profile->sample_type_count; column++)
        print_measure(json_list_add(&list), view, column);
    json_list_end(&list, "");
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

static void print_values(FILE *out, const struct profile *profile, const struct sample_order *order,
                         size_t column) {
    struct json_list list = json_list_begin(out, "");
    for (size_t i = 0; i < profile->sample_count; i++) {
        int64_t value = profile_value_sum(profile->samples[order->indexes[i]].values[column], 0);
        json_list_add_number(&list, i < order->first_base ? value : -value);
    }
    json_list_end(&list, "");
}

static void print_samples(FILE *out, const struct profile *profile, struct catalog *catalog) {
    struct sample_order order = order_samples(profile);
    uint32_t *nodes = catalog_add_stacks(catalog, profile);
    fprintf(out, ",\"firstBaseSample\":%zu", order.first_base);

    struct json_list list = json_list_begin(out, ",\"nodes\":");
    for (size_t i = 0; i < profile->sample_count; i++)
        json_list_add_number(&list, nodes[order.indexes[i]]);
    json_list_next(&list, ",\"values\":");
    for (size_t column = 0; column < profile->sample_type_count; column++)
        print_values(json_list_add(&list), profile, &order, column);
    json_list_next(&list, ",\"labelIds\":");
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[order.indexes[i]];
        for (uint32_t j = 0; j < sample->label_count; j++)
            if (sample->labels[j].key != order.base_key)
                json_list_add_number(&list,
                                     catalog_add_label(catalog, profile, sample->labels + j));
        json_list_add_number(&list, 0);
    }
    json_list_end(&list, "");
    free(nodes);
    free(order.indexes);
}

void page_data_print(FILE *out, const struct window *window) {
    struct catalog *catalog = catalog_create();
    struct json_list list = json_list_begin(out, "{\"profiles\":");
    for (const struct view *view = window->views; view < window->views + window->count; view++) {
        fputc('{', json_list_add(&list));
        print_facts(out, view);
        print_samples(out, view->profile, catalog);
        fputc('}', out);
    }
    json_list_end(&list, ",");
    catalog_print(out, catalog);
    fputc('}', out);
    catalog_destroy(catalog);
}

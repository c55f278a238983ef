#include "preload/collector/output/profile_builder.h"

#include "preload/channel/ring.h"
#include "preload/collector/code/tail_calls.h"
#include "preload/collector/output/code_names.h"
#include "preload/collector/output/sample_labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct known_place {
    place where;
    uint32_t location_id;
    uint32_t callee_id; /* 0 if there is none. */
    bool knows_callee;
    profile_string lock_name;
};

struct builder {
    struct profile *profile;
    const struct snapshot *snapshot;
    struct code_names names;
    struct table places;
    struct sample_labels labels;
    uint32_t location_ids[RING_LONGEST_RECORD_WORDS + 2];
};

struct profile *profile_for_kind(enum kind kind) {
    const struct kind_info *info = &kind_table[kind];
    struct profile *profile = profile_create();
    for (const struct sample_type *type = info->sample_types; type->name; type++)
        profile_add_sample_type(profile, type->name, type->unit);
    profile->period_type.type = profile_add_string(profile, info->period_type.name);
    profile->period_type.unit = profile_add_string(profile, info->period_type.unit);
    if (info->default_sample_type)
        profile->default_sample_type = profile_add_string(profile, info->default_sample_type);
    return profile;
}

/* The executable is shown where it was linked, not where it was loaded: `go tool pprof -disasm` of
 * Go 1.19 finds nothing in a PIE otherwise, and other readers accept either. */
static uint64_t as_shown(const struct module *module, uint64_t address) {
    return module->is_program ? address - module->load_bias : address;
}

static uint32_t add_mapping(struct profile *profile, const struct module *module,
                            const struct code_segment *segment) {
    return profile_add_mapping(
        profile, &(struct profile_mapping){
                     .start = as_shown(module, segment->start),
                     .limit = as_shown(module, segment->limit),
                     .file_offset = segment->file_offset,
                     .filename = profile_add_string(profile, module->binary->path),
                     .build_id = profile_add_string(profile, module->binary->build_id)});
}

static uint32_t add_location(struct profile *profile, uint64_t address, uint32_t mapping_id,
                             const struct source_frame *frames, size_t frame_count) {
    struct profile_line lines[OBJECT_MAX_INLINE_DEPTH];
    for (size_t i = 0; i < frame_count; i++) {
        struct profile_function function = {profile_add_string(profile, frames[i].name),
                                            profile_add_string(profile, frames[i].system_name),
                                            profile_add_string(profile, frames[i].file),
                                            frames[i].start_line};
        lines[i] = (struct profile_line){profile_add_function(profile, &function), frames[i].line};
    }
    return profile_add_location(
        profile, &(struct profile_location){address, mapping_id, frame_count, lines});
}

static uint32_t add_named_location(struct profile *profile, uint64_t address, const char *name) {
    return add_location(profile, address, 0, &(struct source_frame){name, name, "", 0, 0}, 1);
}

static uint32_t add_code(struct builder *builder, place where, const struct source_frame *frames,
                         size_t count) {
    struct profile *profile = builder->profile;
    const struct module *module = code_names_module(&builder->names, where);
    const struct code_segment *segment = code_names_segment(&builder->names, where);
    uint64_t address = place_address(where);
    if (!segment)
        return add_location(profile, address, 0, frames, count);

    uint32_t mapping_id = add_mapping(profile, module, segment);
    struct profile_mapping *mapping = &profile->mappings[mapping_id - 1];
    mapping->has_functions |= count != 0;
    if (count && frames[0].line)
        mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = true;
    return add_location(profile, as_shown(module, address), mapping_id, frames, count);
}

static uint32_t describe_code(struct builder *builder, place where) {
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    size_t count = code_names_describe(&builder->names, where, frames);
    return add_code(builder, where, frames, count);
}

/* Where in the callee the jump was is not known, so what is inlined at its start is left out. */
static uint32_t describe_callee(struct builder *builder, place call) {
    if (builder->names.detail == SYMBOLS_NONE || !code_names_segment(&builder->names, call))
        return 0;
    const struct module *module = code_names_module(&builder->names, call);
    uint64_t address = place_address(call) - module->load_bias, start;
    if (!tail_calls_find_callee(module->binary->object, address + 1, &start))
        return 0;
    place entry = call - address + start;
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    struct source_frame *function =
        &frames[code_names_describe(&builder->names, entry, frames) - 1];
    return add_code(builder, entry, function, 1);
}

/* A holder's last act is often to unlock, which compilers make a jump. The stack then begins in the
 * holder's caller. */
static uint32_t holder_that_jumped(struct builder *builder, place leaf) {
    struct known_place *known = table_add(&builder->places, &leaf, NULL);
    if (!known->knows_callee)
        known->callee_id = describe_callee(builder, leaf);
    known->knows_callee = true;
    return known->callee_id;
}

static uint32_t location_of(struct builder *builder, place where) {
    struct known_place *known = table_add(&builder->places, &where, NULL);
    if (!known->location_id)
        known->location_id = describe_code(builder, where);
    return known->location_id;
}

static profile_string lock_name(struct builder *builder, place where) {
    struct known_place *known = table_add(&builder->places, &where, NULL);
    if (known->lock_name)
        return known->lock_name;
    char name[LOCK_NAME_SIZE];
    code_names_lock(&builder->names, where, name);
    return known->lock_name = profile_add_string(builder->profile, name);
}

/* The C++ library's new is counted at the malloc that it calls, but is part of the allocator. */
static bool is_operator_new(const struct profile *profile, uint32_t location_id) {
    const struct profile_location *location = &profile->locations[location_id - 1];
    if (!location->line_count)
        return false;
    uint32_t function_id = location->lines[location->line_count - 1].function_id;
    const char *name = profile->strings[profile->functions[function_id - 1].name];
    return !strncmp(name, "operator new", strlen("operator new"));
}

static uint32_t fill_locations(struct builder *builder, const struct stack *stack) {
    bool is_heap = !strcmp(kind_table[builder->snapshot->kind].period_type.name, "space");
    uint32_t count = 0;
    if (builder->snapshot->kind == KIND_MUTEX && stack->depth) {
        builder->location_ids[0] = holder_that_jumped(builder, stack->frames[0]);
        count = builder->location_ids[0] != 0;
    }
    for (size_t i = 0; i < stack->depth; i++) {
        uint32_t id = location_of(builder, stack->frames[i]);
        if (count || !is_heap || !is_operator_new(builder->profile, id))
            builder->location_ids[count++] = id;
    }
    if (stack->root)
        builder->location_ids[count++] =
            add_named_location(builder->profile, stack->root, stand_in_name(stack->root));
    return count;
}

static void add_sample(struct builder *builder, uint32_t location_count, int64_t *values) {
    profile_add_sample(builder->profile, &(struct profile_sample){
                                             location_count, builder->labels.count,
                                             builder->location_ids, builder->labels.list, values});
}

static void add_sum(struct builder *builder, const struct sum *sum) {
    int64_t values[MOST_SAMPLE_TYPES], any = 0;
    for (size_t i = 0; i < MOST_SAMPLE_TYPES; i++)
        any |= values[i] = llround(fmin(fmax(sum->values[i], 0), 0x1p62));
    if (!any)
        return;
    sample_labels_of_key(&builder->labels, &sum->key,
                         sum->key.lock ? lock_name(builder, sum->key.lock) : 0);
    add_sample(builder, fill_locations(builder, sum->key.stack), values);
}

/* A span's stack is its name, inside the names of the scopes around it. */
static void add_span(struct builder *builder, const struct span_row *span) {
    uint32_t count = 0;
    for (const struct scope_path *path = span->marks.path; path; path = path->parent)
        builder->location_ids[count++] = add_named_location(builder->profile, 0, path->name);
    if (!count)
        builder->location_ids[count++] = add_named_location(builder->profile, 0, "frame");
    sample_labels_of_span(&builder->labels, span);
    add_sample(builder, count,
               (int64_t[]){llround(span->count), llround(fmin(span->total_ns, 0x1p62))});
}

static void add_header(struct profile *profile, const struct snapshot *snapshot) {
    if (!profile->time_ns || snapshot->unix_time_ns < profile->time_ns)
        profile->time_ns = snapshot->unix_time_ns;
    if (snapshot->duration_ns > profile->duration_ns)
        profile->duration_ns = snapshot->duration_ns;
    profile->period = snapshot->period;
    for (size_t i = 0; i < snapshot->comment_count; i++)
        profile_add_comment(profile, snapshot->comments[i]);
    /* pprof takes the first mapping for the executable. */
    for (size_t i = 0; i < snapshot->code.module_count; i++) {
        const struct module *module = snapshot->code.modules[i];
        if (!module->is_program || !module->segment_count)
            continue;
        uint32_t id = add_mapping(profile, module, &module->segments[0]);
        profile->mappings[id - 1].has_functions |= snapshot->symbols != SYMBOLS_NONE;
        char comment[64];
        snprintf(comment, sizeof comment, "executable's load bias: 0x%" PRIx64, module->load_bias);
        profile_add_comment(profile, comment);
    }
}

void profile_add_snapshot(struct profile *profile, const struct snapshot *snapshot) {
    struct builder builder = {
        .profile = profile, .snapshot = snapshot, .places = TABLE_OF(struct known_place, where)};
    builder.names = code_names_begin(&snapshot->code, snapshot->symbols);
    add_header(profile, snapshot);
    if (builder.names.note)
        profile_add_comment(profile, builder.names.note);
    sample_labels_prepare(&builder.labels, profile, snapshot);
    TABLE_FOR_EACH(const struct sum, sum, &snapshot->sums)
        add_sum(&builder, sum);
    for (size_t i = 0; i < snapshot->span_count; i++)
        add_span(&builder, &snapshot->spans[i]);
    table_clear(&builder.places);
}

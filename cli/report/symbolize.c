#include "cli/report/symbolize.h"

#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "cli/report/binary.h"
#include "cli/report/frames.h"
#include "cli/report/linker_names.h"
#include "preload/symbols/vdso.h"
#include "proto/array.h"

/* How much is known of a location. */
enum knowledge { KNOWS_ADDRESS, KNOWS_START, KNOWS_NAME, KNOWS_LINE };

struct lacking {
    uint32_t *location_ids;
    size_t count;
    bool has_bare_address;
};

static enum knowledge knowledge_from(const char *name, int64_t line) {
    return line                          ? KNOWS_LINE
           : !*name                      ? KNOWS_ADDRESS
           : frame_name_is_address(name) ? KNOWS_START
                                         : KNOWS_NAME;
}

static enum knowledge knowledge_of(const struct profile *profile, uint32_t location_id) {
    const struct profile_location *location = &profile->locations[location_id - 1];
    if (location->line_count == 0)
        return KNOWS_ADDRESS;
    return knowledge_from(profile_function_name(profile, location->lines->function_id),
                          location->lines->line);
}

static void describe(struct profile *profile, uint32_t location_id, struct object *object,
                     uint64_t load_bias) {
    const struct profile_location *location = &profile->locations[location_id - 1];
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    size_t count = object_describe_code(object, location->address - load_bias, true, frames);
    if (knowledge_from(frames->name, frames->line) <= knowledge_of(profile, location_id))
        return;

    struct profile_line lines[OBJECT_MAX_INLINE_DEPTH];
    for (size_t i = 0; i < count; i++) {
        uint32_t id = profile_add_named_function(profile, frames[i].name, frames[i].system_name,
                                                 frames[i].file, frames[i].start_line);
        lines[i] = (struct profile_line){id, frames[i].line};
    }
    profile_set_lines(profile, location_id, lines, count);
    struct profile_mapping *mapping = &profile->mappings[location->mapping_id - 1];
    mapping->has_functions = true;
    if (frames->line)
        mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = true;
}

/* Closes the object. */
static void describe_all(struct profile *profile, const struct lacking *lacking,
                         struct object *object, uint64_t load_bias) {
    for (size_t i = 0; i < lacking->count; i++)
        describe(profile, lacking->location_ids[i], object, load_bias);
    object_close(object);
}

static bool is_this_kernels_vdso(const char *build_id) {
    struct elf_file *vdso = vdso_open();
    bool is_same = vdso && *build_id && strcmp(vdso->build_id, build_id) == 0;
    elf_file_close(vdso);
    return is_same;
}

static void symbolize_mapping(struct profile *profile, uint32_t mapping_id,
                              const struct lacking *lacking, const struct words *search_paths,
                              struct words *notes) {
    const struct profile_mapping *mapping = &profile->mappings[mapping_id - 1];
    const char *path = profile->strings[mapping->filename];
    if (*path == '[') {
        if (is_this_kernels_vdso(profile->strings[mapping->build_id]))
            describe_all(profile, lacking, object_open_vdso(), mapping->start);
        return;
    }
    progress_step("reading the symbols of", path);
    struct binary binary = binary_find(profile, mapping_id, search_paths);
    if (binary.code.elf)
        describe_all(profile, lacking, binary_open_object(&binary.code, path), binary.load_bias);
    if (binary.debug.elf)
        describe_all(profile, lacking, binary_open_object(&binary.debug, path), binary.load_bias);
    if (!binary.code.elf && !binary.debug.elf && lacking->has_bare_address && *path)
        take_word(notes, concat("some code has no names, because ", binary.problem, NULL));
    binary_free(&binary);
}

void symbolize(struct profile *profile, const struct words *search_paths, bool with_lines,
               struct words *notes) {
    linker_names_demangle(profile);
    for (size_t i = 0; i < search_paths->count; i++) {
        char *misfit = binary_explain_misfit(profile, search_paths->items[i]);
        if (misfit)
            take_word(notes, misfit);
    }

    enum knowledge enough = with_lines || search_paths->count ? KNOWS_LINE : KNOWS_NAME;
    struct lacking *by_mapping = XCNEWVEC(struct lacking, profile->mapping_count + 1);
    for (uint32_t id = 1; id <= profile->location_count; id++) {
        struct lacking *lacking = &by_mapping[profile->locations[id - 1].mapping_id];
        enum knowledge known = knowledge_of(profile, id);
        lacking->has_bare_address |= known == KNOWS_ADDRESS;
        if (known < enough)
            ARRAY_APPEND(lacking->location_ids, lacking->count, id);
    }
    for (uint32_t id = 0; id <= profile->mapping_count; id++) {
        if (id && by_mapping[id].count)
            symbolize_mapping(profile, id, &by_mapping[id], search_paths, notes);
        free(by_mapping[id].location_ids);
    }
    free(by_mapping);
}

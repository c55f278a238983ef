#include "cli/report/frames.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/pattern.h"
#include "proto/array.h"
#include "proto/format.h"

enum { LONGEST_NAME_IN_FULL = 60 };

static char *address_name(const struct profile *profile, const struct profile_location *location) {
    const struct profile_mapping *mapping =
        location->mapping_id ? &profile->mappings[location->mapping_id - 1] : NULL;
    if (!mapping || !mapping->filename)
        return formatted("0x%" PRIx64, location->address);
    return formatted("%s+0x%" PRIx64, lbasename(profile->strings[mapping->filename]),
                     location->address - mapping->start + mapping->file_offset);
}

/* The function table of `names` is what makes equal frames one. */
static uint32_t add_frame(struct profile *names, const struct profile *profile,
                          const struct profile_location *location, uint32_t depth,
                          enum frame_detail detail) {
    struct profile_function frame = {0};
    if (depth < location->line_count) {
        const struct profile_line *line = &location->lines[depth];
        const struct profile_function *function = &profile->functions[line->function_id - 1];
        frame.name = profile_add_string(names, profile_function_name(profile, line->function_id));
        if (detail == FRAMES_BY_LINE) {
            frame.filename = profile_add_string(names, profile->strings[function->filename]);
            frame.start_line = line->line;
        }
    }
    if (!frame.name) {
        char *name = address_name(profile, location);
        frame.name = profile_add_string(names, name);
        free(name);
    }
    return profile_add_function(names, &frame) - 1;
}

/* Template arguments can fill a page, and hide the name of the function behind them. */
static const char *brief_name(struct profile *names, const char *name) {
    if (strlen(name) <= LONGEST_NAME_IN_FULL || !strchr(name, '<'))
        return name;
    char *brief = xmalloc(4 * strlen(name) + 1), *end = brief;
    int depth = 0;
    for (const char *next = name; *next; next++) {
        bool opens = *next == '<' && next > name && next[1] != '<' && next[-1] != '<';
        depth -= *next == '>' && depth > 0;
        if (depth == 0)
            *end++ = *next;
        if (opens && depth++ == 0)
            end = stpcpy(end, "...");
    }
    *end = '\0';
    profile_string kept = profile_add_string(names, depth == 0 ? brief : name);
    free(brief);
    return names->strings[kept];
}

struct frames frames_create(const struct profile *profile, enum frame_detail detail) {
    struct profile *names = profile_create();
    struct frames frames = {.names = names,
                            .end_of_location = XCNEWVEC(size_t, profile->location_count + 1)};
    size_t id_count = 0;
    for (size_t i = 0; i < profile->location_count; i++) {
        const struct profile_location *location = &profile->locations[i];
        for (uint32_t depth = 0; depth == 0 || depth < location->line_count; depth++)
            ARRAY_APPEND(frames.ids, id_count, add_frame(names, profile, location, depth, detail));
        frames.end_of_location[i + 1] = id_count;
    }

    frames.count = names->function_count;
    frames.items = XNEWVEC(struct frame, frames.count);
    for (size_t i = 0; i < frames.count; i++) {
        const struct profile_function *frame = &names->functions[i];
        frames.items[i] = (struct frame){names->strings[frame->name],
                                         names->strings[frame->filename], frame->start_line, NULL};
        frames.items[i].brief = brief_name(names, frames.items[i].name);
    }
    return frames;
}

void frames_free(struct frames *frames) {
    profile_destroy(frames->names);
    free(frames->items);
    free(frames->ids);
    free(frames->stack);
    free(frames->end_of_location);
}

struct frame_list frames_of_sample(struct frames *frames, const struct profile_sample *sample) {
    size_t count = 0;
    for (uint32_t i = 0; i < sample->location_count; i++) {
        struct frame_list inlined = frames_of_location(frames, sample->location_ids[i]);
        if (count + inlined.count > frames->stack_capacity) {
            frames->stack_capacity = 2 * (count + inlined.count);
            frames->stack = XRESIZEVEC(uint32_t, frames->stack, frames->stack_capacity);
        }
        for (size_t j = 0; j < inlined.count; j++)
            frames->stack[count++] = inlined.ids[j];
    }
    return (struct frame_list){frames->stack, count};
}

bool *frames_matching(const struct frames *frames, const char *regex) {
    struct pattern *pattern = pattern_create(regex);
    bool *matches = XCNEWVEC(bool, frames->count);
    for (size_t i = 0; i < frames->count; i++)
        matches[i] = pattern_matches(pattern, frames->items[i].name) ||
                     strstr(frames->items[i].brief, regex);
    pattern_destroy(pattern);
    return matches;
}

bool frame_name_is_address(const char *name) {
    const char *plus = strrchr(name, '+'), *number = plus ? plus + 1 : name;
    return strncmp(number, "0x", 2) == 0 && !number[2 + strspn(number + 2, "0123456789abcdef")];
}

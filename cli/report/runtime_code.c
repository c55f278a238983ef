#include "cli/report/runtime_code.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

static const char *const library_prefixes[] = {
    "libc.so",     "libc-",       "libm.so",  "libpthread", "librt.so",
    "ld-linux",    "libstdc++",   "libgcc_s", "libc++",     "libjemalloc",
    "libtcmalloc", "libmimalloc", "[vdso]",   "linux-vdso", NULL,
};

/* These are compiled into the program itself. */
static const char *const name_prefixes[] = {"[",      "std::",   "__gnu_cxx::", "__gthread",
                                            "core::", "alloc::", NULL};

static bool has_prefix(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

bool *runtime_code_find(const struct profile *profile, const struct frames *frames) {
    bool *is_runtime = XCNEWVEC(bool, frames->count);
    for (size_t i = 0; i < frames->count; i++)
        is_runtime[i] = has_prefix(frames->items[i].name, name_prefixes) ||
                        strstr(frames->items[i].name, "@plt") ||
                        strcmp(frames->items[i].name, "_start") == 0;
    for (uint32_t id = 1; id <= profile->location_count; id++) {
        const char *path = profile_mapping_path(profile, profile->locations[id - 1].mapping_id);
        if (!has_prefix(lbasename(path), library_prefixes))
            continue;
        struct frame_list inlined = frames_of_location(frames, id);
        for (size_t i = 0; i < inlined.count; i++)
            is_runtime[inlined.ids[i]] = true;
    }
    return is_runtime;
}

enum owner { OWNER_PROGRAM, OWNER_RUNTIME, OWNER_NOBODY };

/* The runtime's code that was inlined into the program's is hidden on the way. */
static enum owner find_owner(struct profile *profile, uint32_t id, const struct frames *frames,
                             const bool *is_runtime) {
    struct frame_list inlined = frames_of_location(frames, id);
    uint32_t hidden = 0;
    while (hidden < inlined.count && is_runtime[inlined.ids[hidden]])
        hidden++;
    if (hidden == inlined.count)
        return *frames->items[*inlined.ids].name == '[' ? OWNER_NOBODY : OWNER_RUNTIME;
    const struct profile_location *location = &profile->locations[id - 1];
    if (hidden > 0)
        profile_set_lines(profile, id, location->lines + hidden, location->line_count - hidden);
    return OWNER_PROGRAM;
}

static bool trim_stack(struct profile_sample *sample, void *context) {
    const enum owner *owners = context;
    uint32_t first = 0, end = sample->location_count;
    while (first < end && owners[sample->location_ids[first]] != OWNER_PROGRAM)
        first++;
    if (first == end)
        return true;
    while (owners[sample->location_ids[end - 1]] == OWNER_RUNTIME)
        end--;
    sample->location_ids += first;
    sample->location_count = end - first;
    return true;
}

void runtime_code_hide(struct profile *profile) {
    struct frames frames = frames_create(profile, FRAMES_BY_FUNCTION);
    bool *is_runtime = runtime_code_find(profile, &frames);
    enum owner *owners = XCNEWVEC(enum owner, profile->location_count + 1);
    for (uint32_t id = 1; id <= profile->location_count; id++)
        owners[id] = find_owner(profile, id, &frames, is_runtime);
    profile_keep_samples(profile, trim_stack, owners);
    free(owners);
    free(is_runtime);
    frames_free(&frames);
}

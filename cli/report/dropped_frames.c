#include "cli/report/dropped_frames.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

#include "cli/report/pattern.h"

enum cut { CUT_NOTHING, CUT_CALLEES, CUT_ITSELF };

static bool *find_dropped_functions(const struct profile *profile) {
    struct pattern *drop = pattern_create_whole(profile->strings[profile->drop_frames]);
    struct pattern *keep = pattern_create_whole(profile->strings[profile->keep_frames]);
    bool *is_dropped = XCNEWVEC(bool, profile->function_count + 1);
    for (size_t i = 0; i < profile->function_count; i++) {
        const char *name = profile->strings[profile->functions[i].name];
        is_dropped[i + 1] = *name && pattern_matches(drop, name) && !pattern_matches(keep, name);
    }
    pattern_destroy(drop);
    pattern_destroy(keep);
    return is_dropped;
}

static enum cut cut_location(struct profile *profile, uint32_t id, const bool *is_dropped) {
    const struct profile_location *location = &profile->locations[id - 1];
    uint32_t first_kept = location->line_count;
    while (first_kept > 0 && !is_dropped[location->lines[first_kept - 1].function_id])
        first_kept--;
    if (first_kept == 0)
        return CUT_NOTHING;
    if (first_kept == location->line_count)
        return CUT_ITSELF;
    profile_set_lines(profile, id, location->lines + first_kept, location->line_count - first_kept);
    return CUT_CALLEES;
}

/* Frames at the root are spared, or a stack could lose everything. */
static bool cut_stack(struct profile_sample *sample, void *context) {
    const enum cut *cuts = context;
    bool has_kept_one = false;
    for (uint32_t depth = sample->location_count; depth-- > 0;) {
        enum cut cut = cuts[sample->location_ids[depth]];
        if (cut != CUT_NOTHING && has_kept_one) {
            sample->location_ids += depth + (cut == CUT_ITSELF);
            sample->location_count -= depth + (cut == CUT_ITSELF);
            break;
        }
        has_kept_one |= cut == CUT_NOTHING;
    }
    return true;
}

void dropped_frames_remove(struct profile *profile) {
    if (!profile->drop_frames)
        return;
    bool *is_dropped = find_dropped_functions(profile);
    enum cut *cuts = XCNEWVEC(enum cut, profile->location_count + 1);
    for (uint32_t id = 1; id <= profile->location_count; id++)
        cuts[id] = cut_location(profile, id, is_dropped);
    profile_keep_samples(profile, cut_stack, cuts);
    profile->drop_frames = profile->keep_frames = 0;
    free(cuts);
    free(is_dropped);
}

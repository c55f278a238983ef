/* A profile's stacks as lists of frames, with inlined calls spread out and equal frames made one.
 *
 * A location without a function is named MAPPING+0xOFFSET, the offset being into the mapping's
 * file. */
#pragma once

#include "proto/profile.h"

enum frame_detail {
    FRAMES_BY_FUNCTION, /* Functions of one name are one frame, which has no file or line. */
    FRAMES_BY_LINE,
};

struct frame {
    const char *name, *file; /* The file is "" if unknown. */
    int64_t line;
    const char *brief; /* The name, but if that is long, with <...> for template arguments. */
};

/* A frame's id is its index in `items`. The strings last until frames_free. */
struct frames {
    struct frame *items;
    size_t count;

    struct profile *names; /* Private from here on. */
    uint32_t *ids, *stack;
    size_t *end_of_location, stack_capacity;
};

struct frame_list {
    const uint32_t *ids; /* Leaf first. */
    size_t count;
};

struct frames frames_create(const struct profile *profile, enum frame_detail detail);
void frames_free(struct frames *frames);

/* At least one. */
static inline struct frame_list frames_of_location(const struct frames *frames, uint32_t id) {
    size_t start = frames->end_of_location[id - 1];
    return (struct frame_list){frames->ids + start, frames->end_of_location[id] - start};
}

/* The list lasts until the next call. */
struct frame_list frames_of_sample(struct frames *frames, const struct profile_sample *sample);

/* Returns, from malloc, whether each frame's name or brief name matches, as in pattern.h. */
bool *frames_matching(const struct frames *frames, const char *regex);

/* Whether the name is a stand-in for a missing symbol: 0xADDRESS or LIBRARY+0xSTART. */
bool frame_name_is_address(const char *name);

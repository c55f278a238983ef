/* Writes to standard output a CPU profile of a million different samples: stacks of 10 to 30 frames
 * that wander through 5,000 functions, a fifth of them with an inlined call, on 64 threads. */
#include "proto/pprof_writer.h"

#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 1000000, FUNCTIONS = 5000, LOCATIONS = 10 * FUNCTIONS, THREADS = 64 };
enum { SHALLOWEST = 10, DEEPEST = 30, CALLEES = 4, PERIOD_NS = 10000000 };

static void add_code(struct profile *profile) {
    for (int i = 0; i < FUNCTIONS; i++) {
        char name[32];
        snprintf(name, sizeof name, "module_%d::function_%d", i % 50, i);
        profile_add_named_function(profile, name, name, "app.cc", 0);
    }
    for (uint32_t i = 0; i < LOCATIONS; i++) {
        struct profile_line lines[] = {{1 + 7 * i % FUNCTIONS, i}, {1 + i / 10, i}};
        uint32_t count = i % 5 ? 1 : 2;
        profile_add_location(
            profile, &(struct profile_location){0x1000 + 16 * i, 0, count, lines + 2 - count});
    }
}

static void add_sample(struct profile *profile, profile_string tid_key) {
    uint32_t stack[DEEPEST], depth = SHALLOWEST + lrand48() % (DEEPEST - SHALLOWEST + 1), place = 0;
    for (uint32_t i = depth; i-- > 0;) {
        stack[i] = 1 + place;
        place = (31 * place + 1 + 997 * (lrand48() % CALLEES)) % LOCATIONS;
    }
    struct profile_label tid = {tid_key, .number = 1 + lrand48() % THREADS};
    profile_add_sample(profile,
                       &(struct profile_sample){depth, 1, stack, &tid, (int64_t[]){1, PERIOD_NS}});
}

int main(void) {
    struct profile *profile = profile_create();
    profile_add_sample_type(profile, "samples", "count");
    profile_add_sample_type(profile, "cpu", "nanoseconds");
    add_code(profile);
    profile_string tid_key = profile_add_string(profile, "tid");
    while (profile->sample_count < SAMPLES)
        add_sample(profile, tid_key);
    size_t size;
    uint8_t *bytes = pprof_encode(profile, &size);
    return fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0;
}

#include "cli/report/legend.h"

#include <libiberty/libiberty.h>
#include <string.h>

static const struct {
    const char *kind; /* NULL if the sample type says enough. */
    const char *sample_type, *flat;
} meanings[] = {
    {NULL, "cpu", "CPU time spent in the function's own code"},
    {"cpu", "samples", "CPU samples taken in the function's own code"},
    {NULL, "inuse_space", "memory that the function itself allocated and that is not yet freed"},
    {NULL, "inuse_objects", "blocks that the function itself allocated and that are not yet freed"},
    {NULL, "alloc_space", "memory that the function itself allocated, freed since or not"},
    {NULL, "alloc_objects", "blocks that the function itself allocated, freed since or not"},
    {"mutex", "delay",
     "time that other threads waited for locks which the function held and released"},
    {"mutex", "contentions",
     "how often other threads waited for locks which the function held and released"},
};

struct legend legend_for(const char *kind, const char *sample_type) {
    struct legend legend = {"the amount recorded in the function itself",
                            "the same, for the function and everything it called"};
    for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
        if (strcmp(sample_type, meanings[i].sample_type) == 0 &&
            (!meanings[i].kind || strcmp(kind, meanings[i].kind) == 0))
            legend.flat = meanings[i].flat;
    return legend;
}

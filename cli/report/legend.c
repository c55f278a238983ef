#include "cli/report/legend.h"

#include <libiberty/libiberty.h>
#include <string.h>

#include "cli/report/frames.h"

#define WITH_CALLEES "the same, for the function and everything it called"
#define WITH_INNER_SPANS "the same, with the spans inside them counted again"
#define EMPTY "The profile is empty: "

/* The first row that fits is taken. */
static const struct {
    const char *kind; /* NULL if the sample type says enough. */
    const char *sample_type, *flat;
    const char *cum; /* NULL for the usual. */
} meanings[] = {
    {"spans", "wall", "time from start to end of the spans of this name", WITH_INNER_SPANS},
    {"spans", "spans", "how many spans of this name ended", WITH_INNER_SPANS},
    {NULL, "cpu", "CPU time spent in the function's own code", NULL},
    {"cpu", "samples", "CPU samples taken in the function's own code", NULL},
    {NULL, "wall", "time that threads spent in the function itself, running or waiting", NULL},
    {"wall", "samples", "how often a thread was seen in the function itself, running or waiting",
     NULL},
    {"peak", "inuse_space",
     "memory that the function itself allocated and that was live at the peak", NULL},
    {"peak", "inuse_objects",
     "blocks that the function itself allocated and that were live at the peak", NULL},
    {NULL, "inuse_space", "memory that the function itself allocated and that is not yet freed",
     NULL},
    {NULL, "inuse_objects", "blocks that the function itself allocated and that are not yet freed",
     NULL},
    {NULL, "alloc_space", "memory that the function itself allocated, freed since or not", NULL},
    {NULL, "alloc_objects", "blocks that the function itself allocated, freed since or not", NULL},
    {"mutex", "delay",
     "time that other threads waited for locks which the function held and released", NULL},
    {"mutex", "contentions",
     "how often other threads waited for locks which the function held and released", NULL},
    {"block", "delay", "time that the function itself waited for a lock or for another thread",
     NULL},
    {"block", "contentions",
     "how often the function itself waited for a lock or for another thread", NULL},
    {NULL, "delay", "time lost to waiting, charged to the function itself", NULL},
    {NULL, "contentions", "waits that are charged to the function itself", NULL},
    {NULL, "threadcreate", "threads that the function itself started", NULL},
    {"threads", "goroutine", "threads that were in the function itself at that moment", NULL},
    {NULL, "goroutine", "threads or goroutines that were in the function itself at that moment",
     NULL},
};

struct explanation {
    const char *name, *text;
};

static const struct explanation stand_ins[] = {
    {"[truncated]", "the rest of stacks that were too deep or could not be followed"},
    {"[lost]", "samples that there was no room for; they keep their weight"},
    {"[unsampled]", "time that the kernel counted and no sample could see"},
    {"[unknown]", "code outside every library, such as a JIT's"},
    {"[still held]", "waiting for a lock that its holder had not yet released"},
    {"[unknown holder]", "waiting whose holder was not seen to release the lock"},
    {"[still waiting]", "waits that had not ended when the profile was written"},
    {"[not visible]", "threads whose stacks could not be read"},
    {0},
};

static const struct explanation empty_kinds[] = {
    {"cpu", EMPTY "the program used too little CPU time for a sample. If it was waiting, a wall "
                  "profile shows for what."},
    {"heap", EMPTY "no allocation was sampled. --heap-rate 1 records every one."},
    {"allocs", EMPTY "no allocation was sampled. --heap-rate 1 records every one."},
    {"peak", EMPTY "no allocation was sampled. --heap-rate 1 records every one."},
    {"mutex", EMPTY "no thread had to wait for a mutex."},
    {"block", EMPTY "no thread had to wait for a lock or for another thread."},
    {"threadcreate", EMPTY "no thread was started."},
    {0},
};

struct legend legend_for(const char *kind, const char *sample_type) {
    for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
        if (strcmp(sample_type, meanings[i].sample_type) == 0 &&
            (!meanings[i].kind || strcmp(kind, meanings[i].kind) == 0))
            return (struct legend){meanings[i].flat,
                                   meanings[i].cum ? meanings[i].cum : WITH_CALLEES};
    return (struct legend){"the amount recorded in the function itself", WITH_CALLEES};
}

static const char *look_up(const struct explanation *table, const char *name,
                           const char *otherwise) {
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table->text;
    return otherwise;
}

const char *legend_explain_frame(const char *name) {
    if (frame_name_is_address(name))
        return "code without a symbol. For its name, install that file's debug package, or give a "
               "debug file with --binary";
    return look_up(stand_ins, name, NULL);
}

const char *legend_explain_emptiness(const char *kind) {
    return look_up(empty_kinds, kind, EMPTY "nothing of this type was recorded.");
}

/* Whoever gave a command, and waits for its outcome. */
#pragma once

#include "preload/control/reply.h"

struct caller {
    /* Called exactly once for each command, perhaps much later. */
    void (*answer)(struct caller *caller, const struct reply *reply);
    bool takes_profiles;
};

/* Answers, and clears the reply. */
static inline void caller_answer(struct caller *caller, struct reply *reply) {
    caller->answer(caller, reply);
    reply_clear(reply);
}

/* Its answers go to the log. */
extern struct caller log_caller;

#include "preload/collector/sampling/open_waits.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/functions/stack_scopes.h"
#include "preload/collector/hosts/intake.h"
#include "preload/collector/hosts/spans.h"
#include "preload/collector/sampling/remote_stack.h"
#include "proto/array.h"

#include <stdlib.h>

struct open_wait {
    uint64_t tid;
    struct noted_call call;
};

static void add(struct host *host, struct tally *tally, const struct open_wait *wait,
                int64_t end_ns) {
    const struct host_thread *thread = host_thread_find(host, wait->tid);
    if (!thread || thread->last_wait_ended_ns > wait->call.wait_began_ns)
        return;
    bool was_left; /* By longjmp, which passes no hook. */
    struct stack *stack = remote_stack_of_call(host, thread, &wait->call, &was_left);
    if (was_left)
        return;
    struct sample_key key =
        host_thread_key(thread, stack ? stack : stack_stand_in(STAND_IN_STILL_WAITING), STATE_NONE);
    key.lock = address_space_locate(&host->space, wait->call.awaited);
    key.marks = spans_marks(host, wait->call.scope, wait->call.frame);
    stack_scopes_add(host, &key);
    key.wait = wait->call.wait_kind;
    tally_add_stretch(tally, SOURCE_BLOCK, key, 0, wait->call.wait_began_ns, end_ns);
    stack_release(key.stack);
}

/* The ring is read after the cells, so that a wait that ends meanwhile is in one or the other. */
void open_waits_add(struct host *host, struct tally *tally) {
    if ((!tally_counts(tally, SOURCE_BLOCK) && !tally->trace) || !run.settings.block_rate_ns)
        return;
    struct open_wait *waits = NULL;
    size_t count = 0;
    int64_t end_ns = host->execd_ns ? host->execd_ns : now_ns();
    TABLE_FOR_EACH(struct host_thread, thread, &host->threads) {
        struct open_wait wait = {thread->tid, host_thread_noted_call(thread)};
        if (wait.call.wait_kind == WAIT_NONE)
            continue;
        ARRAY_APPEND(waits, count, wait);
        if (host_has_tasks(host))
            host_thread_update_name(host, thread);
    }
    intake_drain(host, false);
    for (size_t i = 0; i < count; i++)
        add(host, tally, &waits[i], end_ns);
    free(waits);
}

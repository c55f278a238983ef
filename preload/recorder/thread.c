#include "preload/recorder/thread.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"

#include <sys/prctl.h>

THREAD_LOCAL struct thread this_thread;

static _Atomic uint32_t names_version = 1;

uint32_t thread_id(void) {
    if (UNLIKELY(!this_thread.tid)) {
        /* Where gettid is forbidden, threads must still differ: count from above every real id. */
        static _Atomic uint32_t last_made_up = 1 << 30;
        long tid = kernel_call(SYS_gettid, 0);
        this_thread.tid = tid > 0 ? tid : ++last_made_up;
    }
    return this_thread.tid;
}

struct event thread_event(uint64_t address, uint32_t flags) {
    return (struct event){monotonic_ns(), address, thread_id(), flags};
}

const char *thread_name(void) {
    uint32_t version = atomic_load_explicit(&names_version, memory_order_relaxed);
    if (UNLIKELY(this_thread.names_version != version)) {
        this_thread.names_version = version;
        kernel_call(SYS_prctl, PR_GET_NAME, (long)this_thread.name);
    }
    return this_thread.name;
}

void thread_names_changed(void) {
    names_version++;
    struct slot *slot = membership_slot();
    if (slot)
        slot->renames++;
}

/* SplitMix64 */
uint64_t thread_random(void) {
    if (UNLIKELY(!this_thread.random_state))
        this_thread.random_state = monotonic_ns() ^ (uint64_t)thread_id() << 40;
    uint64_t bits = this_thread.random_state += HASH_FACTOR;
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

void thread_forget_parent(void) {
    kernel_forget_parent();
    this_thread.tid = 0;
    this_thread.random_state = 0;
}

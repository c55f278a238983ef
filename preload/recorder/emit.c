#include "preload/recorder/emit.h"

#include "preload/control/quantity.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"

#define ROOM_CHECK_NS (10 * MILLISECOND_NS)

/* In 32nds of the ring: what a record must leave free. A flood of allocations then cannot crowd out
 * CPU samples, and what ends a wait or a block has more room than what begins one. */
static const uint8_t spare_32nds[RECORD_TYPE_END] = {
    [RECORD_ALLOCATION] = 8,     [RECORD_FREE] = 7,         [RECORD_UNFREE] = 6,
    [RECORD_WAIT_BEGIN] = 5,     [RECORD_LET_GO] = 4,       [RECORD_HOLDER] = 3,
    [RECORD_WAIT_END] = 2,       [RECORD_CPU] = 1,          [RECORD_BLOCK] = 5,
    [RECORD_THREAD_CREATED] = 3, [RECORD_THREAD_START] = 2, [RECORD_THREAD_END] = 1,
    [RECORD_STACK_NOW] = 1,      [RECORD_SCOPE_SAVE] = 5,   [RECORD_SCOPE_BEGIN] = 6,
    [RECORD_SCOPE_END] = 3,      [RECORD_SCOPE_LABEL] = 6,  [RECORD_FRAME] = 5,
};

static _Atomic uint64_t stalled_at; /* One more than the tail at which a wait last ran out. */

static bool try_write(struct slot *slot, enum record_type type, const void *record, size_t size) {
    enum ring_write_result result =
        ring_write(&slot->ring, type, record, size, spare_32nds[type] * (RING_WORDS / 32));
    /* A mark makes no system call until the collector's own rounds fail to keep up. */
    bool is_mark = type >= RECORD_SCOPE_BEGIN && type <= RECORD_FRAME;
    if (result == RING_FILLING && (!is_mark || ring_words_used(&slot->ring) >= RING_WORDS / 4))
        membership_ring_doorbell();
    return result != RING_FULL;
}

static SLOW_PATH bool write_when_there_is_room(enum record_type type, const void *record,
                                               size_t size, uint64_t patience_ns) {
    uint64_t tail = UINT64_MAX, deadline_ns = 0;
    for (struct slot *slot; (slot = membership_slot());) {
        slot->wants_room = 1;
        if (try_write(slot, type, record, size))
            return true;
        uint64_t now_ns = monotonic_ns();
        if (tail != slot->ring.tail) {
            tail = slot->ring.tail;
            deadline_ns = now_ns + patience_ns;
        }
        if (now_ns > deadline_ns)
            stalled_at = tail + 1;
        if (stalled_at == tail + 1)
            return false;
        membership_ring_doorbell();
        futex_wait(&slot->wants_room, 1, ROOM_CHECK_NS);
    }
    return false;
}

bool emit(enum record_type type, const void *record, size_t size, uint64_t patience_ns) {
    struct slot *slot = membership_slot();
    return slot && (try_write(slot, type, record, size) ||
                    (patience_ns && write_when_there_is_room(type, record, size, patience_ns)));
}

void emit_loss(enum loss loss, uint64_t amount) {
    struct slot *slot = membership_slot();
    if (slot)
        atomic_fetch_add_explicit(&slot->losses[loss], amount, memory_order_relaxed);
}

void emit_forget_parent(void) {
    stalled_at = 0;
}

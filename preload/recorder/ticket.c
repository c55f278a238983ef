#include "preload/recorder/ticket.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"

bool ticket_await(struct slot *slot, uint64_t patience_ns) {
    static _Atomic uint64_t stalled_at; /* One more than the ticket that it had served then. */
    uint32_t ticket = ++slot->tickets_taken;
    membership_ring_doorbell();
    uint64_t deadline_ns = monotonic_ns() + patience_ns;
    for (uint32_t served; (int32_t)((served = slot->ticket_served) - ticket) < 0;) {
        if (monotonic_ns() > deadline_ns)
            stalled_at = served + UINT64_C(1);
        if (stalled_at == served + UINT64_C(1))
            return false;
        futex_wait(&slot->ticket_served, served, patience_ns / 4);
    }
    return true;
}

#include "preload/recorder/ticket.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"

bool ticket_await(struct slot *slot, uint64_t patience_ns) {
    struct channel_header *header = membership_header();
    uint32_t ticket = ++slot->tickets_taken;
    membership_ring_doorbell();
    uint64_t deadline_ns = monotonic_ns() + patience_ns;
    for (;;) {
        uint64_t progress = header->servings + UINT64_C(1);
        uint32_t served = slot->ticket_served;
        if ((int32_t)(served - ticket) >= 0)
            return true;
        bool has_run_out = monotonic_ns() > deadline_ns;
        if (has_run_out)
            header->stalled_at = progress;
        if (has_run_out || header->stalled_at == progress)
            return false;
        futex_wait(&slot->ticket_served, served, patience_ns / 4);
    }
}

/* Turns one process's waits for mutexes into charges against those who held them.
 *
 * Waiting piles up on a mutex, once for each waiter, and whoever lets go of it is charged with the
 * pile. The time that a waiter then needs to wake is charged to the same holder, so the charges add
 * up to exactly what the waiters' own clocks say. Touches no globals but the stacks. */
#pragma once

#include "preload/collector/counts/sums.h"

typedef void charge_function(void *context, struct sample_key key, double waits, double delay_ns);

/* A table that is full is emptied into [lost]. */
enum { MOST_LOCKS = 65536, MOST_DEBTS = 65536 };

struct contention {
    charge_function *charge;
    void *context;
    struct table locks; /* Those that someone waits for. */
    struct table debts; /* By thread: charges whose stack has not come yet. */
    uint64_t last_began_ns;
    uint64_t known_from_ns; /* Waits that began earlier have been forgotten. */
};

struct contention contention_create(charge_function *charge, void *context);

/* Also the cure when records were lost: a wait whose end is missing would grow for ever. Waits
 * that are under way go to [lost] whole when they end, even if a holder has paid for a part. */
void contention_clear(struct contention *contention);

void contention_begin_wait(struct contention *contention, place lock,
                           const struct wait_record *record);
void contention_end_wait(struct contention *contention, place lock,
                         const struct wait_record *record);
void contention_let_go(struct contention *contention, place lock, const struct event *event);
void contention_name_holder(struct contention *contention, struct sample_key holder);

struct handover {
    uint64_t lock_address;
    int64_t let_go_ns, taken_ns;
    uint32_t holder_tid;
};

/* Who let go of the lock for a wait that is about to be ended. Zeroed if nobody was seen to. */
struct handover contention_handover(struct contention *contention, place lock,
                                    const struct wait_record *end);

/* Calls `report` for the waiting that nobody has been charged with yet: under [still held], or
 * under [unknown holder] if only the holder's stack is missing. */
void contention_report_open(const struct contention *contention, int64_t now_ns,
                            charge_function *report, void *context);

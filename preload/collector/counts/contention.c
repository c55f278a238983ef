#include "preload/collector/counts/contention.h"

struct amount {
    double waits, delay_ns;
};

struct lock {
    uint64_t address; /* Not the place: a mutex's module may be reported in the middle of a wait. */
    place lock;
    double waiters; /* Their weights, summed. */
    uint64_t counted_until_ns;
    struct amount pile;

    uint64_t let_go_ns; /* 0 if no holder has been seen. */
    uint64_t holder_tid;
    struct sample_key holder; /* Its stack is NULL while it is a debt. */
};

struct debt {
    uint64_t tid;
    place lock;
    uint64_t let_go_ns;
    struct amount amount;
};

struct contention contention_create(charge_function *charge, void *context) {
    return (struct contention){charge, context, .locks = TABLE_OF(struct lock, address),
                               .debts = TABLE_OF(struct debt, tid)};
}

static struct lock *find_lock(struct contention *contention, place where) {
    uint64_t address = place_address(where);
    struct lock *lock = table_find(&contention->locks, &address);
    if (lock && place_module_number(where))
        lock->lock = where;
    return lock;
}

static void charge(struct contention *contention, struct sample_key key, place lock,
                   struct amount amount) {
    key.lock = lock;
    if (amount.waits > 0 || amount.delay_ns > 0)
        contention->charge(contention->context, key, amount.waits, amount.delay_ns);
}

static void forget_holder(struct lock *lock) {
    stack_release(lock->holder.stack);
    lock->holder.stack = NULL;
}

static void write_off(struct contention *contention, struct debt *debt) {
    charge(contention, stand_in_key(STAND_IN_LOST), debt->lock, debt->amount);
    table_remove(&contention->debts, debt);
}

static void write_off_all(struct contention *contention) {
    TABLE_FOR_EACH(struct debt, debt, &contention->debts)
        write_off(contention, debt);
    table_clear(&contention->debts);
}

void contention_clear(struct contention *contention) {
    write_off_all(contention);
    TABLE_FOR_EACH(struct lock, lock, &contention->locks) {
        if (lock->waiters > 0) /* Their ends will bring it. */
            lock->pile.delay_ns = 0;
        charge(contention, stand_in_key(STAND_IN_LOST), lock->lock, lock->pile);
        forget_holder(lock);
    }
    table_clear(&contention->locks);
    contention->known_from_ns = contention->last_began_ns + 1;
}

/* Threads read the clock a moment before they write, so times may come slightly out of order. */
static void change_waiters(struct lock *lock, uint64_t time_ns, double change) {
    if (time_ns > lock->counted_until_ns) {
        lock->pile.delay_ns += lock->waiters * (double)(time_ns - lock->counted_until_ns);
        lock->counted_until_ns = time_ns;
    }
    lock->pile.delay_ns += change * (double)(lock->counted_until_ns - time_ns);
    lock->waiters += change;
}

static struct amount take_pile(struct contention *contention, struct lock *lock) {
    struct amount taken = {lock->pile.waits, lock->pile.delay_ns > 0 ? lock->pile.delay_ns : 0};
    lock->pile = (struct amount){0, lock->pile.delay_ns - taken.delay_ns};
    if (lock->waiters <= 0) {
        forget_holder(lock);
        table_remove(&contention->locks, lock);
    }
    return taken;
}

void contention_begin_wait(struct contention *contention, place where,
                           const struct wait_record *record) {
    if (table_count(&contention->locks) >= MOST_LOCKS && !find_lock(contention, where))
        contention_clear(contention);
    if (record->began_ns < contention->known_from_ns)
        return;
    if (record->began_ns > contention->last_began_ns)
        contention->last_began_ns = record->began_ns;
    struct lock *lock = table_add(&contention->locks, &(uint64_t){place_address(where)}, NULL);
    lock->lock = where;
    change_waiters(lock, record->began_ns, (double)record->weight);
}

static void charge_last_holder(struct contention *contention, struct lock *lock) {
    struct debt *debt = table_find(&contention->debts, &lock->holder_tid);
    if (debt && place_address(debt->lock) == lock->address && debt->let_go_ns == lock->let_go_ns) {
        struct amount amount = take_pile(contention, lock);
        debt->amount.waits += amount.waits;
        debt->amount.delay_ns += amount.delay_ns;
        return;
    }
    struct sample_key holder = lock->holder;
    if (!holder.stack)
        holder = stand_in_key(lock->let_go_ns ? STAND_IN_LOST : STAND_IN_UNKNOWN_HOLDER);
    place where = lock->lock;
    stack_use(holder.stack);
    charge(contention, holder, where, take_pile(contention, lock));
    stack_release(holder.stack);
}

void contention_end_wait(struct contention *contention, place where,
                         const struct wait_record *record) {
    double weight = (double)record->weight;
    struct lock *lock = find_lock(contention, where);
    if (!lock || lock->waiters < weight || record->began_ns < contention->known_from_ns) {
        double waited_ns = (double)(int64_t)(record->event.time_ns - record->began_ns);
        charge(contention, stand_in_key(STAND_IN_LOST), where,
               (struct amount){weight, waited_ns > 0 ? weight * waited_ns : 0});
        return;
    }
    change_waiters(lock, record->event.time_ns, -weight);
    lock->pile.waits += weight;
    if (!(record->event.flags & EVENT_GAVE_UP))
        charge_last_holder(contention, lock);
}

void contention_let_go(struct contention *contention, place where, const struct event *event) {
    uint64_t tid = event->tid;
    struct debt *debt = table_find(&contention->debts, &tid);
    if (debt)
        write_off(contention, debt);
    struct lock *lock = find_lock(contention, where);
    if (!lock)
        return;
    if (table_count(&contention->debts) >= MOST_DEBTS)
        write_off_all(contention);
    change_waiters(lock, event->time_ns, 0);
    forget_holder(lock);
    lock->let_go_ns = event->time_ns;
    lock->holder_tid = tid;
    *(struct debt *)table_add(&contention->debts, &tid, NULL) =
        (struct debt){tid, where, event->time_ns, take_pile(contention, lock)};
}

void contention_name_holder(struct contention *contention, struct sample_key holder) {
    struct debt *debt = table_find(&contention->debts, &holder.tid);
    if (!debt || place_address(debt->lock) != place_address(holder.lock))
        return;
    if (place_module_number(holder.lock))
        debt->lock = holder.lock;
    charge(contention, holder, debt->lock, debt->amount);
    struct lock *lock = find_lock(contention, debt->lock);
    if (lock && lock->let_go_ns == debt->let_go_ns && !lock->holder.stack) {
        lock->holder = holder;
        stack_use(holder.stack);
    }
    table_remove(&contention->debts, debt);
}

struct handover contention_handover(struct contention *contention, place where,
                                    const struct wait_record *end) {
    const struct lock *lock = find_lock(contention, where);
    if (!lock || lock->let_go_ns < end->began_ns || end->event.flags & EVENT_GAVE_UP)
        return (struct handover){0};
    return (struct handover){lock->address, (int64_t)lock->let_go_ns, (int64_t)end->event.time_ns,
                             (uint32_t)lock->holder_tid};
}

void contention_report_open(const struct contention *contention, int64_t now_ns,
                            charge_function *report, void *context) {
    TABLE_FOR_EACH(const struct lock, stored, &contention->locks) {
        struct lock lock = *stored;
        change_waiters(&lock, now_ns, 0);
        struct sample_key key = stand_in_key(STAND_IN_STILL_HELD);
        key.lock = lock.lock;
        if (lock.pile.delay_ns > 0)
            report(context, key, lock.pile.waits, lock.pile.delay_ns);
    }
    TABLE_FOR_EACH(const struct debt, debt, &contention->debts) {
        struct sample_key key = stand_in_key(STAND_IN_UNKNOWN_HOLDER);
        key.lock = debt->lock;
        report(context, key, debt->amount.waits, debt->amount.delay_ns);
    }
}

#include "preload/recorder/timed_calls.h"

#include "preload/control/quantity.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/overhead.h"
#include "preload/recorder/sampling_signal.h"
#include "preload/recorder/spans.h"
#include "preload/recorder/thread.h"
#include "preload/recorder/ticket.h"
#include "preload/unwind/cpu.h"

/* Most of a hit is spent in the kernel and the hypervisor, where it cannot be timed from here. */
#define HIT_COST_NS (30 * MICROSECOND_NS)
#define COLLECTOR_PATIENCE_NS SECOND_NS
#define LONGEST_COUNTED_WAIT_NS (2 * MILLISECOND_NS) /* More says that the machine is busy. */

enum { MOST_OPEN_CALLS = 16 };

struct return_site {
    uint64_t address;
    uint32_t function;
};

struct call {
    struct return_site site;
    uint64_t sp, scope; /* At its first instruction. */
};

static THREAD_LOCAL struct {
    struct call calls[MOST_OPEN_CALLS];
    size_t depth;
    struct return_site sites[MOST_BREAKPOINTS]; /* The one that was needed last comes first. */
    uint32_t sites_version;                     /* Of the plan then; 0 if asking failed. */
    uint64_t last_hit;                          /* A hash of the registers. */
} self;

static struct account {
    _Atomic uint32_t function;
    atomic_bool is_spent;
    struct overhead overhead;
} accounts[FUNCTION_ID_STEP];

static struct account *account_of(uint32_t function) {
    struct account *account = &accounts[function % FUNCTION_ID_STEP];
    if (account->function != function &&
        atomic_exchange(&account->function, function) != function) {
        account->is_spent = false;
        account->overhead.debt_ns = 0;
    }
    return account;
}

/* False once the function costs too much. */
static bool charge(uint32_t function, int64_t cost_ns, int percent) {
    struct account *account = account_of(function);
    if (account->is_spent || overhead_add(&account->overhead, cost_ns, percent))
        return !account->is_spent;
    struct event event = thread_event(function, 0);
    account->is_spent = emit(RECORD_CALLED_TOO_OFTEN, &event, sizeof event, 0);
    membership_ring_doorbell();
    return false;
}

static size_t count_entries(const struct function_plan *plan) {
    size_t count = plan->entry_count;
    return count < MOST_BREAKPOINTS ? count : MOST_BREAKPOINTS;
}

static bool is_timed(const struct function_plan *plan, uint32_t function) {
    for (size_t i = 0; i < count_entries(plan); i++)
        if (plan->entries[i].function == function)
            return true;
    return false;
}

/* Addresses on different stacks do not compare. A handler or a coroutine that the call has gone
 * into will come back, but one that made the call has been left. */
static bool is_over(const struct call *call, uint64_t sp) {
    bool is_on_own_stack = range_holds(this_thread.stack, sp);
    if (range_holds(this_thread.stack, call->sp) != is_on_own_stack)
        return is_on_own_stack;
    return call->sp < sp ||
           (is_on_own_stack && return_address_at_entry(call->sp) != call->site.address);
}

/* How many calls, from the outermost, are still under way. */
static size_t count_running(uint64_t sp) {
    size_t count = 0;
    while (count < self.depth && !is_over(&self.calls[count], sp))
        count++;
    return count;
}

static void end_calls_from(size_t depth) {
    while (self.depth > depth)
        spans_end_scope(self.calls[--self.depth].scope);
}

/* Their returns may not have been seen, so they have no true length. */
static void drop_untimed_calls(const struct function_plan *plan) {
    size_t kept = 0;
    for (size_t i = 0; i < self.depth; i++) {
        if (is_timed(plan, self.calls[i].site.function))
            self.calls[kept++] = self.calls[i];
        else
            spans_drop_scope(self.calls[i].scope);
    }
    self.depth = kept;
}

void timed_calls_ask_for_breakpoints(void) {
    struct breakpoints_record record = {thread_event(sampling_signal_number(), 0), {0}};
    for (size_t i = 0; i < MOST_BREAKPOINTS; i++)
        record.return_addresses[i] = self.sites[i].address;
    if (!emit(RECORD_BREAKPOINTS_WANTED, &record, sizeof record, 0))
        self.sites_version = 0;
    membership_ring_doorbell();
}

int64_t timed_calls_await_breakpoints(struct slot *slot) {
    uint64_t began_ns = monotonic_ns();
    if (!ticket_await(slot, COLLECTOR_PATIENCE_NS))
        self.sites_version = 0;
    int64_t waited_ns = (int64_t)(monotonic_ns() - began_ns);
    return waited_ns < LONGEST_COUNTED_WAIT_NS ? waited_ns : LONGEST_COUNTED_WAIT_NS;
}

/* True if the collector had to be asked. */
static bool watch_return(const struct function_plan *plan, struct return_site site) {
    uint32_t version = plan->version;
    size_t room = MOST_BREAKPOINTS - count_entries(plan), index = 0;
    while (index + 1 < room && self.sites[index].address != site.address)
        index++;
    bool is_watched = self.sites[index].address == site.address && self.sites_version == version;
    for (; index; index--)
        self.sites[index] = self.sites[index - 1];
    self.sites[0] = site;
    self.sites_version = version;
    if (!is_watched)
        timed_calls_ask_for_breakpoints();
    return !is_watched;
}

static void await_return_breakpoint(struct slot *slot, struct return_site site) {
    if (watch_return(&slot->functions, site))
        charge(site.function, timed_calls_await_breakpoints(slot), SCOPE_OVERHEAD_PERCENT);
}

static void begin_call(struct slot *slot, const struct entry_point *entry, uint64_t sp) {
    struct call call = {{return_address_at_entry(sp), entry->function}, sp, 0};
    /* Another function may have jumped to this one, but the same one has been left by longjmp. */
    for (size_t depth = self.depth; depth && self.calls[depth - 1].sp == sp; depth--)
        if (self.calls[depth - 1].site.function == call.site.function)
            end_calls_from(depth - 1);
    if (self.depth == MOST_OPEN_CALLS)
        return;
    await_return_breakpoint(slot, call.site);
    if (!self.sites_version) /* Its return would be missed. */
        return;
    call.scope = spans_begin_scope(entry->scope_name, false);
    self.calls[self.depth++] = call;
}

static bool take_entry(struct slot *slot, uint64_t pc, uint64_t sp) {
    const struct function_plan *plan = &slot->functions;
    bool is_entry = false;
    for (const struct entry_point *entry = plan->entries;
         entry < plan->entries + count_entries(plan); entry++) {
        if (entry->address != pc)
            continue;
        is_entry = true;
        if (entry->begins_frame && charge(entry->function, HIT_COST_NS, FRAME_OVERHEAD_PERCENT))
            spans_begin_frame();
        if (!entry->begins_frame && charge(entry->function, HIT_COST_NS, SCOPE_OVERHEAD_PERCENT))
            begin_call(slot, entry, sp);
    }
    return is_entry;
}

/* Other code than the function's return may lead there, and costs as much. */
static bool take_return(const struct function_plan *plan, uint64_t pc) {
    for (const struct return_site *site = self.sites; site < self.sites + MOST_BREAKPOINTS;
         site++) {
        if (site->address == pc && is_timed(plan, site->function)) {
            charge(site->function, HIT_COST_NS, SCOPE_OVERHEAD_PERCENT);
            return true;
        }
    }
    return false;
}

bool timed_calls_take_hit(struct slot *slot, const ucontext_t *context, bool is_breakpoint_signal) {
    uint64_t earlier_hit = self.last_hit;
    self.last_hit = 0;
    if (!is_breakpoint_signal && !context_may_be_at_breakpoint(context))
        return false;
    struct registers registers;
    registers_from_signal(&registers, context);
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        self.last_hit = (self.last_hit + registers.value[i]) * HASH_FACTOR;
    if (!is_breakpoint_signal && self.last_hit == earlier_hit) /* It has not moved since. */
        return false;

    uint64_t pc = registers.value[REGISTER_PC], sp = registers.value[REGISTER_SP];
    drop_untimed_calls(&slot->functions);
    end_calls_from(count_running(sp));
    bool is_hit = take_return(&slot->functions, pc);
    is_hit |= take_entry(slot, pc, sp);
    if (is_hit && self.depth)
        await_return_breakpoint(slot, self.calls[self.depth - 1].site);
    return is_hit;
}

bool timed_calls_are_open(void) {
    return self.depth;
}

bool timed_calls_need_review(const struct slot *slot, uint64_t sp) {
    return self.depth &&
           (self.sites_version != slot->functions.version || count_running(sp) < self.depth);
}

void timed_calls_review(struct slot *slot, uint64_t sp) {
    drop_untimed_calls(&slot->functions);
    end_calls_from(count_running(sp));
    if (self.depth)
        watch_return(&slot->functions, self.calls[self.depth - 1].site);
}

void timed_calls_end_thread(void) {
    end_calls_from(0);
}

void timed_calls_forget_parent(void) {
    memset(&self, 0, sizeof self);
}

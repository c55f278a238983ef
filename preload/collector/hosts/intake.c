#include "preload/collector/hosts/intake.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/functions/stack_scopes.h"
#include "preload/collector/functions/wanted_functions.h"
#include "preload/collector/hosts/heap_growth.h"
#include "preload/collector/hosts/spans.h"
#include "preload/collector/sampling/perf_events.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/sampling/thread_dump.h"
#include "preload/collector/windows/saved_scopes.h"
#include "preload/collector/windows/windows.h"

#include <signal.h>
#include <string.h>

#define UNFINISHED_PATIENCE_NS SECOND_NS

enum { RELEASE_EVERY_WORDS = RING_WORDS / 8 };

static const size_t least_size[RECORD_TYPE_END] = {
    [RECORD_CPU] = sizeof(struct sample_record),
    [RECORD_ALLOCATION] = sizeof(struct sample_record),
    [RECORD_FREE] = sizeof(struct event),
    [RECORD_UNFREE] = sizeof(struct event),
    [RECORD_WAIT_BEGIN] = sizeof(struct wait_record),
    [RECORD_WAIT_END] = sizeof(struct wait_record),
    [RECORD_LET_GO] = sizeof(struct event),
    [RECORD_HOLDER] = sizeof(struct sample_record),
    [RECORD_MODULE] = sizeof(struct module_record) + 1,
    [RECORD_UNLOAD] = sizeof(struct event),
    [RECORD_FORK] = sizeof(struct fork_record),
    [RECORD_PERF_WANTED] = sizeof(struct perf_record),
    [RECORD_BLOCK] = sizeof(struct sample_record),
    [RECORD_THREAD_CREATED] = sizeof(struct sample_record),
    [RECORD_THREAD_START] = sizeof(struct thread_record),
    [RECORD_THREAD_END] = sizeof(struct thread_record),
    [RECORD_STACK_NOW] = sizeof(struct sample_record),
    [RECORD_SCOPE_SAVE] = sizeof(struct span_record),
    [RECORD_SCOPE_BEGIN] = sizeof(struct span_record),
    [RECORD_SCOPE_END] = sizeof(struct event),
    [RECORD_SCOPE_LABEL] = sizeof(struct span_record),
    [RECORD_FRAME] = sizeof(struct span_record),
    [RECORD_BREAKPOINTS_WANTED] = sizeof(struct breakpoints_record),
    [RECORD_CALLED_TOO_OFTEN] = sizeof(struct event),
    [RECORD_SLOTS_REFUSED] = sizeof(struct event),
};

/* Small enough that a few can be added. */
static int64_t as_time(uint64_t ns) {
    return (int64_t)(ns % (UINT64_C(1) << 60));
}

static place lock_of(const struct host *host, const struct event *event) {
    return address_space_locate(&host->space, event->address);
}

static void take_allocation(struct host *host, const struct sample_record *sample,
                            struct sample_key key) {
    double objects = allocation_weight(sample->amount, sample->rate);
    double bytes = objects * (double)sample->amount;
    host_charge(host, SOURCE_HEAP, key, objects, bytes);
    if (sample->event.flags & EVENT_UNTRACKED ||
        !live_heap_add(&host->heap, sample->event.address, &key, objects, bytes))
        host->untracked_blocks++;
    heap_growth_check(host);
}

static void take_cpu_sample(struct host *host, const struct sample_record *sample,
                            struct sample_key key) {
    host_charge(host, SOURCE_CPU, key, 1, (double)sample->amount);
    sampling_plan_count(sample->amount);
    for (struct tally *tally = host->totals; tally; tally = tally->next)
        tally->has_perf_samples |= sample->event.flags & EVENT_FROM_PERF;
    struct host_thread *thread = host->watched_since_ns ? host_thread_find(host, key.tid) : NULL;
    if (thread)
        thread->watch.was_sampled |= host->record_ns > thread->watch.since_ns;
    key.state = STATE_RUNNING;
    host_charge(host, SOURCE_WALL, key, 1, (double)sample->amount);
}

static void take_wait(struct host *host, const struct sample_record *sample,
                      struct sample_key key) {
    uint8_t kind = sample->event.flags >> EVENT_WAIT_KIND_SHIFT;
    key.wait = kind < WAIT_KIND_COUNT ? kind : WAIT_NONE;
    key.lock = lock_of(host, &sample->event);
    struct host_thread *thread = host_thread_find(host, key.tid);
    if (thread)
        thread->last_wait_ended_ns = host->record_ns;
    if (sample->amount >= sample->rate)
        host_charge_stretch(host, SOURCE_BLOCK, key, 1, host->record_ns - as_time(sample->amount),
                            host->record_ns);
    else if (sample->amount)
        host_charge(host, SOURCE_BLOCK, key, (double)sample->rate / (double)sample->amount,
                    (double)sample->rate);
}

static void take_wait_end(struct host *host, const struct wait_record *record) {
    place lock = lock_of(host, &record->event);
    struct host_thread *thread = host_thread_find(host, record->event.tid);
    if (thread)
        thread->handover = contention_handover(&host->contention, lock, record);
    contention_end_wait(&host->contention, lock, record);
}

static void take_thread_end(struct host *host, const struct thread_record *record) {
    struct host_thread *thread = host_thread_find(host, record->event.tid);
    if (!thread)
        return;
    thread->name = thread_name_intern(record->thread_name);
    host_thread_end(host, thread, host->record_ns, as_time(record->cpu_ns));
}

/* Its lane holds a use of it. */
static struct stack *stack_of(struct host *host, const struct sample_record *sample, size_t size) {
    uint32_t flags = sample->event.flags, number = flags >> EVENT_STACK_NUMBER_SHIFT;
    struct stack_lane *lane = &host->lanes[(flags >> EVENT_LANE_SHIFT) % LANE_COUNT];
    if (flags & EVENT_SAME_STACK)
        return lane->stack && lane->number == number ? lane->stack : stack_stand_in(STAND_IN_LOST);
    struct stack *stack =
        stack_get(host->image, &host->space, sample->frames,
                  (size - sizeof *sample) / sizeof *sample->frames, flags & EVENT_TRUNCATED);
    stack_release(lane->stack);
    *lane = (struct stack_lane){stack, number};
    return stack;
}

static void take_sample(struct host *host, const struct ring_record *record) {
    const struct sample_record *sample = (const struct sample_record *)record->words;
    struct sample_key key = {.stack = stack_of(host, sample, record->size),
                             .thread_name = thread_name_intern(sample->thread_name),
                             .tid = sample->event.tid,
                             .marks = spans_marks(host, sample->scope, sample->frame)};
    stack_scopes_add(host, &key);
    if (record->type == RECORD_CPU) {
        take_cpu_sample(host, sample, key);
    } else if (record->type == RECORD_ALLOCATION) {
        take_allocation(host, sample, key);
    } else if (record->type == RECORD_BLOCK) {
        take_wait(host, sample, key);
    } else if (record->type == RECORD_THREAD_CREATED) {
        host_charge(host, SOURCE_THREADCREATE, key, 1, 0);
    } else if (record->type == RECORD_STACK_NOW) {
        thread_dump_take_answer(host, key);
    } else {
        key.lock = lock_of(host, &sample->event);
        contention_name_holder(&host->contention, key);
    }
}

/* Makes sure that two texts end in it, neither too long. */
static const struct span_record *as_span(struct ring_record *record) {
    struct span_record *span = (struct span_record *)record->words;
    size_t size = record->size - sizeof *span;
    size = size < 2 * (size_t)SPAN_TEXT_SIZE ? size : 2 * (size_t)SPAN_TEXT_SIZE;
    span->text[size] = span->text[size + 1] = '\0';
    return span;
}

static void take_module(struct host *host, struct ring_record *record) {
    struct module_record *module = (struct module_record *)record->words;
    ((char *)record->words)[record->size - 1] = '\0';
    size_t id_length = strnlen(module->build_id, sizeof module->build_id);
    if (id_length < sizeof module->build_id &&
        strspn(module->build_id, "0123456789abcdef") == id_length)
        address_space_load(&host->space, host->image, module, host->pid_is_ours ? host->pid : 0);
}

static void take_fork(struct host *host, const struct fork_record *record) {
    struct host *child = host_create_child(host, record);
    if (!child)
        return;
    child->untracked_blocks =
        host->untracked_blocks + table_count(&host->heap.blocks) - table_count(&child->heap.blocks);
    windows_add_host(child, 0);
}

static void take_perf_request(const struct host *host, const struct perf_record *record) {
    struct perf_request request =
        host_perf_request(host, (pid_t)record->event.tid, (int)record->signal);
    request.has_timer = record->has_timer;
    request.is_fast = record->is_fast;
    if (host->pid_is_ours && !host->channel->ids_are_foreign &&
        (record->signal == SIGURG || record->signal == SIGWINCH))
        perf_events_request(&request);
}

void intake_record(struct host *host, struct ring_record *record) {
    if (!record->type || record->type >= RECORD_TYPE_END || record->size < least_size[record->type])
        return;
    const void *body = record->words;
    const struct event *event = body;
    host->record_ns = as_time(event->time_ns);
    switch (record->type) {
    case RECORD_SCOPE_SAVE:
        saved_scopes_prepare(host, as_span(record));
        break;
    case RECORD_SCOPE_BEGIN:
        spans_begin_scope(host, as_span(record));
        break;
    case RECORD_SCOPE_END:
        spans_end_scope(host, event);
        break;
    case RECORD_SCOPE_LABEL:
        spans_label_scope(host, as_span(record));
        break;
    case RECORD_FRAME:
        spans_begin_frame(host, as_span(record));
        break;
    case RECORD_THREAD_START:
        host_thread_start(host, body);
        break;
    case RECORD_THREAD_END:
        take_thread_end(host, body);
        break;
    case RECORD_FREE:
        live_heap_free(&host->heap, event);
        break;
    case RECORD_UNFREE:
        live_heap_unfree(&host->heap, event);
        break;
    case RECORD_WAIT_BEGIN:
        contention_begin_wait(&host->contention, lock_of(host, event), body);
        break;
    case RECORD_WAIT_END:
        take_wait_end(host, body);
        break;
    case RECORD_LET_GO:
        contention_let_go(&host->contention, lock_of(host, event), event);
        break;
    case RECORD_MODULE:
        take_module(host, record);
        break;
    case RECORD_UNLOAD:
        address_space_unload(&host->space, event->address);
        break;
    case RECORD_FORK:
        take_fork(host, body);
        break;
    case RECORD_PERF_WANTED:
        take_perf_request(host, body);
        break;
    case RECORD_BREAKPOINTS_WANTED:
        function_plans_take_request(host, body);
        break;
    case RECORD_CALLED_TOO_OFTEN:
        wanted_function_is_called_too_often(event->address);
        break;
    case RECORD_SLOTS_REFUSED:
        function_plans_take_slots_refused(host);
        break;
    default:
        take_sample(host, record);
    }
}

static uint64_t new_loss(struct host *host, enum loss loss) {
    uint64_t before = host->losses_seen[loss], now = host->slot->losses[loss];
    host->losses_seen[loss] = now > before ? now : before;
    return host->losses_seen[loss] - before;
}

static void charge_loss(struct host *host, enum source source, uint64_t records, uint64_t count,
                        uint64_t amount) {
    if (count || amount)
        host_charge(host, source, stand_in_key(STAND_IN_LOST), (double)count, (double)amount);
    host_count_lost(host, source, records);
}

static void take_losses(struct host *host) {
    uint64_t samples = new_loss(host, LOSS_CPU_SAMPLES), waits = new_loss(host, LOSS_MUTEX_WAITS);
    charge_loss(host, SOURCE_CPU, samples, samples, new_loss(host, LOSS_CPU_NS));
    charge_loss(host, SOURCE_HEAP, new_loss(host, LOSS_HEAP_SAMPLES),
                new_loss(host, LOSS_HEAP_OBJECTS), new_loss(host, LOSS_HEAP_BYTES));
    charge_loss(host, SOURCE_MUTEX, waits, waits, new_loss(host, LOSS_MUTEX_NS));
    uint64_t blocks = new_loss(host, LOSS_BLOCK_SAMPLES),
             threads = new_loss(host, LOSS_THREADS_CREATED);
    charge_loss(host, SOURCE_BLOCK, blocks, blocks, new_loss(host, LOSS_BLOCK_NS));
    charge_loss(host, SOURCE_THREADCREATE, threads, threads, 0);
    host_count_lost(host, SOURCE_SPANS, new_loss(host, LOSS_SPANS));
    new_loss(host, LOSS_FREES);
    if (new_loss(host, LOSS_MUTEX_RECORDS))
        contention_clear(&host->contention);
}

static void release_space(struct host *host) {
    ring_release(&host->reader);
    atomic_thread_fence(memory_order_seq_cst); /* A writer sets the flag, then looks at the tail. */
    if (host->slot->wants_room)
        channel_signal(&host->slot->wants_room, 0);
}

/* A stopped process will finish its record. One that writes on has left it, by longjmp perhaps. */
static bool record_is_abandoned(struct host *host) {
    if (!host->stalled_since_ns) {
        host->stalled_since_ns = now_ns();
        host->stalled_end = host->reader.end;
    }
    bool writes_on = host->reader.end != host->stalled_end || host->slot->wants_room;
    return writes_on && now_ns() - host->stalled_since_ns > UNFINISHED_PATIENCE_NS;
}

bool intake_drain(struct host *host, bool is_final) {
    static struct ring_record record;
    struct ring_reader *reader = &host->reader;
    ring_look(reader);
    uint64_t released = reader->position;
    while (!ring_is_read(reader)) {
        if (ring_read(reader, &record)) {
            intake_record(host, &record);
        } else if (is_final) {
            ring_skip_unfinished(reader);
        } else if (record_is_abandoned(host)) {
            ring_skip_unfinished(reader);
            release_space(host);                 /* Tells its writer, should that come back. */
            contention_clear(&host->contention); /* It may have been the end of a wait. */
        } else {
            break;
        }
        host->stalled_since_ns = 0;
        if (reader->position - released >= RELEASE_EVERY_WORDS) {
            released = reader->position;
            release_space(host);
        }
    }
    if (reader->position != released)
        release_space(host);
    take_losses(host);
    return ring_is_read(reader);
}

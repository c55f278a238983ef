#include "preload/recorder/spans.h"

#include "preload/control/quantity.h"
#include "preload/recorder/cpu_sampler.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/thread.h"
#include "preload/recorder/thread_cell.h"
#include "preload/recorder/ticket.h"

#include <string.h>

#define SAVE_PATIENCE_NS (250 * MILLISECOND_NS)

#define LOAD(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)

enum { KNOWN_SCOPES = 8192, PLACES_TRIED = 8, MOST_ENDED_ANCESTORS = 64, WORD_BYTES = 8 };

/* By id. The collector knows every scope; this only says what a thread goes back to at a scope's
 * end, so a scope that is never ended may lose its place. */
static struct scope {
    _Atomic uint64_t id, parent;
    _Atomic uint64_t saved; /* The innermost saved scope that it is, or is in. */
    _Atomic uint32_t tid;
    atomic_bool is_open, is_lost;
} scopes[KNOWN_SCOPES];

static _Atomic uint64_t last_id;
static atomic_bool is_announced;

static THREAD_LOCAL struct {
    _Atomic uint64_t scope, frame;
    uint64_t ready_up_to; /* A saved scope's id. */
} self;

/* A host that `only` leaves out has a slot, but no controls. */
static bool is_profiled(void) {
    return membership_slot() && LOAD(controls->max_depth);
}

/* NULL if it has lost its place. */
static struct scope *find(uint64_t id) {
    struct scope *scope = &scopes[id % KNOWN_SCOPES];
    return id && LOAD(scope->id) == id ? scope : NULL;
}

/* Another thread may have ended it, and scopes may end in any order. */
static uint64_t open_scope_from(uint64_t id) {
    const struct scope *scope;
    for (int i = 0; i < MOST_ENDED_ANCESTORS && (scope = find(id)) && !LOAD(scope->is_open); i++)
        id = LOAD(scope->tid) == thread_id() ? LOAD(scope->parent) : 0;
    return id;
}

uint64_t spans_current_scope(void) {
    return open_scope_from(LOAD(self.scope));
}

uint64_t spans_current_frame(void) {
    return LOAD(self.frame);
}

static void enter(uint64_t id) {
    STORE(self.scope, id);
    struct thread_cell *cell = thread_cell;
    if (cell)
        CELL_SET(cell, scope, id);
}

static char *append(char *end, const char *text) {
    size_t length = text ? strnlen(text, SPAN_TEXT_SIZE - 1) : 0;
    if (length)
        memcpy(end, text, length);
    end[length] = '\0';
    return end + length + 1;
}

static bool report(enum record_type type, uint64_t id, uint64_t parent, const char *text,
                   const char *more_text) {
    union {
        struct span_record record;
        char bytes[sizeof(struct span_record) + SPAN_TEXT_SIZE + SPAN_TEXT_SIZE + WORD_BYTES];
    } room;
    struct span_record *record = &room.record;
    memcpy(record->thread_name, thread_name(), THREAD_NAME_SIZE);
    record->parent = parent;
    record->frame = LOAD(self.frame);
    char *end = append(append(room.bytes + sizeof *record, text), more_text);
    memset(end, 0, WORD_BYTES); /* What lay on the stack is the host's data. */
    record->event = thread_event(id, 0);
    bool is_written = emit(
        type, record, (size_t)(end - room.bytes + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES, 0);
    /* The first span may add wall to the open windows, which should not wait for a tick. */
    if (UNLIKELY(!LOAD(is_announced))) {
        is_announced = true;
        membership_ring_doorbell();
    }
    return is_written;
}

static uint64_t take_id(void) {
    for (int tried = 1;; tried++) {
        uint64_t id = atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
        __builtin_prefetch(&scopes[(id + 4) % KNOWN_SCOPES], 1);
        if (!LOAD(scopes[id % KNOWN_SCOPES].is_open) || tried == PLACES_TRIED)
            return id;
    }
}

/* What a thread has asked for lasts while any saved scope that was open then still is. */
static SLOW_PATH void get_ready_for(uint64_t saved) {
    struct slot *slot = membership_slot();
    cpu_sampler_hurry();
    if (!slot || saved <= self.ready_up_to)
        return;
    self.ready_up_to = saved;
    cpu_sampler_ask_to_hurry();
    ticket_await(slot, SAVE_PATIENCE_NS);
    cpu_sampler_hurry_now();
}

static uint64_t saved_scope_of(uint64_t id) {
    const struct scope *scope = find(id);
    return scope ? LOAD(scope->saved) : 0;
}

uint64_t spans_begin_scope(const char *name, bool is_saved) {
    if (!is_profiled())
        return 0;
    uint64_t id = take_id(), parent = spans_current_scope();
    if (UNLIKELY(is_saved) && report(RECORD_SCOPE_SAVE, id, 0, name, NULL))
        get_ready_for(id);
    struct scope *scope = &scopes[id % KNOWN_SCOPES];
    STORE(scope->id, id);
    STORE(scope->parent, parent);
    STORE(scope->tid, thread_id());
    STORE(scope->saved, is_saved ? id : saved_scope_of(parent));
    STORE(scope->is_open, true);
    bool is_lost = !report(RECORD_SCOPE_BEGIN, id, parent, name, NULL);
    STORE(scope->is_lost, is_lost);
    if (UNLIKELY(is_lost))
        emit_loss(LOSS_SPANS, 1);
    enter(id);
    return id;
}

static bool report_end(uint64_t id, uint32_t flags, uint64_t patience_ns) {
    struct event event = thread_event(id, flags);
    return emit(RECORD_SCOPE_END, &event, sizeof event, patience_ns);
}

static void end(uint64_t id, uint32_t flags) {
    struct scope *scope = find(id);
    if (!id || (scope && !LOAD(scope->is_open)) || !membership_slot())
        return;
    bool is_saved = saved_scope_of(id) == id;
    if (scope)
        STORE(scope->is_open, false);
    enter(!scope && LOAD(self.scope) == id ? 0 : spans_current_scope());
    bool is_lost = scope && LOAD(scope->is_lost);
    if ((!is_lost || is_saved) && !report_end(id, flags, is_saved ? SAVE_PATIENCE_NS : 0) &&
        !is_lost)
        emit_loss(LOSS_SPANS, 1);
    if (UNLIKELY(is_saved))
        membership_ring_doorbell();
}

void spans_end_scope(uint64_t scope) {
    end(scope, 0);
}

void spans_drop_scope(uint64_t scope) {
    end(scope, EVENT_GAVE_UP);
}

void spans_end_scope_provisionally(uint64_t scope) {
    if (scope && membership_slot())
        report_end(scope, EVENT_PROVISIONAL, 0);
}

void spans_confirm_end(uint64_t scope) {
    end(scope, EVENT_CONFIRMING);
}

void spans_attach(uint64_t id) {
    const struct scope *scope = find(id);
    id = scope && !LOAD(scope->is_open) ? 0 : id;
    uint64_t saved = saved_scope_of(id);
    if (UNLIKELY(saved))
        get_ready_for(saved);
    enter(id);
}

void spans_label(const char *key, const char *value) {
    uint64_t id = spans_current_scope();
    if (id && key && membership_slot())
        report(RECORD_SCOPE_LABEL, id, 0, key, value);
}

void spans_begin_frame(void) {
    if (!is_profiled())
        return;
    uint64_t frame = LOAD(self.frame) + 1;
    if (!report(RECORD_FRAME, frame, 0, NULL, NULL))
        emit_loss(LOSS_SPANS, 1);
    STORE(self.frame, frame);
    struct thread_cell *cell = thread_cell;
    if (cell)
        CELL_SET(cell, frame, frame);
    cpu_sampler_hurry();
}

void spans_forget_parent(void) {
    self.scope = self.frame = self.ready_up_to = 0;
    is_announced = false;
}

/* What the collector's tests share: a fake host, records to give it, and a look at its sums. */
#pragma once

#include "tests/unit/control/checks.h"

#include "preload/collector/hosts/intake.h"
#include "tests/unit/collector/fake_host.h"

static struct host *host;

static inline int begin_scene(void **state) {
    (void)state;
    host = fake_host_create();
    return 0;
}

static inline int end_scene(void **state) {
    (void)state;
    fake_hosts_destroy();
    return 0;
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, begin_scene, end_scene)

static inline void give(enum record_type type, const void *body, size_t size) {
    static struct ring_record record;
    record.type = type;
    record.size = size;
    memcpy(record.words, body, size);
    intake_record(host, &record);
}

static inline void give_event(enum record_type type, struct event event) {
    give(type, &event, sizeof event);
}

/* Its stack is the one frame at `code`. */
static inline void give_sample(enum record_type type, struct event event, uint64_t amount,
                               uint64_t code) {
    union {
        struct sample_record sample;
        uint64_t words[sizeof(struct sample_record) / 8 + 1];
    } record = {.sample = {event, .amount = amount, .rate = 1}};
    record.words[ARRAY_SIZE(record.words) - 1] = code;
    give(type, &record, sizeof record);
}

/* Its identity is its start. */
static inline void give_module(char name, uint64_t start, uint64_t end) {
    union {
        struct module_record module;
        char bytes[sizeof(struct module_record) + 8];
    } record = {.bytes = {0}};
    record.module.event.address = record.module.start = start;
    record.module.end = end;
    record.bytes[offsetof(struct module_record, path)] = name;
    give(RECORD_MODULE, &record, sizeof record);
}

static inline struct table *window_sums(enum source source) {
    return &host->totals->next->sums[source];
}

/* `leaf` is a code address above STAND_IN_COUNT, or a stand-in. */
static inline double under(const struct table *sums, uint64_t leaf, enum column column) {
    double total = 0;
    TABLE_FOR_EACH(const struct sum, sum, sums) {
        const struct stack *stack = sum->key.stack;
        if (leaf == (stack->depth ? place_address(stack->frames[0]) : stack->root))
            total += sum->values[column];
    }
    return total;
}

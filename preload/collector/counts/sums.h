/* Values added up by stack and labels: the body of a profile. */
#pragma once

#include "preload/collector/base/table.h"
#include "preload/collector/code/stack.h"
#include "preload/collector/counts/scope_path.h"
#include "preload/control/kinds.h"

enum thread_state { STATE_NONE, STATE_RUNNING, STATE_BLOCKED, STATE_STOPPED, STATE_COUNT };

/* The spans that a sample was taken in. Each part is 0 for none, and all but the path also where
 * the span's detail is not kept. */
struct span_marks {
    const struct scope_path *path;
    uint64_t scope, root_scope; /* The second only if they nest. */
    uint32_t frame;
    uint32_t saving; /* The number of the innermost saved scope. */
};

struct sample_key {
    struct stack *stack;
    const char *thread_name; /* From thread_name_intern, or NULL. */
    place lock;              /* 0 if none. */
    uint64_t tid;            /* 0 if none. */
    uint32_t holder_tid;     /* Of the thread that this one waits for; 0 if none. */
    uint16_t state, wait;    /* enum thread_state, enum wait_kind */
    struct span_marks marks;
};

/* As labels have them; NULL for none. */
const char *thread_state_name(enum thread_state state);
const char *wait_kind_name(enum wait_kind kind);

struct sum {
    struct sample_key key; /* Holds a use of its stack. */
    double values[MOST_SAMPLE_TYPES];
};

/* Every source records a count and an amount: nanoseconds or bytes. A heap profile has two pairs.
 */
enum column { COLUMN_COUNT, COLUMN_AMOUNT, COLUMN_LIVE_COUNT, COLUMN_LIVE_AMOUNT };

#define NO_SUMS TABLE_OF(struct sum, key)

static inline struct sample_key stand_in_key(enum stand_in stand_in) {
    return (struct sample_key){.stack = stack_stand_in(stand_in)};
}

/* Past either limit, new keys add to [lost]. The second is for all tables together, since hosts,
 * windows and unwritten snapshots each have their own. Variables for the tests' sake. */
extern size_t most_sums_in_table, most_sums;

/* Adds to `column` and the one after it. */
void sums_add(struct table *sums, struct sample_key key, enum column column, double count,
              double amount);

struct table sums_copy(const struct table *sums);

/* Sums whose keys become equal are added up. */
void sums_change_keys(struct table *sums,
                      void (*change)(const void *context, struct sample_key *key),
                      const void *context);

double sums_total(const struct table *sums, enum column column);
void sums_clear(struct table *sums);

enum { MOST_THREAD_NAMES = 65536 };

/* Lasts for ever; past the limit, new names are [other]. `name` need not end in a NUL. */
const char *thread_name_intern(const char name[THREAD_NAME_SIZE]);

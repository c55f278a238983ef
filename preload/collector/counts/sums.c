#include "preload/collector/counts/sums.h"

#include "proto/conventions.h"

#include <string.h>

size_t most_sums_in_table = 2000000, most_sums = 16000000;

static size_t sum_count;

const char *thread_state_name(enum thread_state state) {
    static const char *const names[STATE_COUNT] = {
        [STATE_RUNNING] = "running", [STATE_BLOCKED] = "blocked", [STATE_STOPPED] = "stopped"};
    return names[state];
}

const char *wait_kind_name(enum wait_kind kind) {
    static const char *const names[WAIT_KIND_COUNT] = {
        [WAIT_MUTEX] = "mutex",         [WAIT_RWLOCK] = "rwlock",   [WAIT_CONDITION] = "condition",
        [WAIT_SEMAPHORE] = "semaphore", [WAIT_BARRIER] = "barrier", [WAIT_JOIN] = "join",
    };
    return names[kind];
}

static struct sum *sum_for(struct table *sums, struct sample_key key) {
    bool is_full = table_count(sums) >= most_sums_in_table || sum_count >= most_sums;
    if (is_full && !table_find(sums, &key))
        key = stand_in_key(STAND_IN_LOST);
    bool is_new;
    struct sum *sum = table_add(sums, &key, &is_new);
    if (is_new) {
        stack_use(key.stack);
        sum_count++;
    }
    return sum;
}

void sums_add(struct table *sums, struct sample_key key, enum column column, double count,
              double amount) {
    struct sum *sum = sum_for(sums, key);
    sum->values[column] += count;
    sum->values[column + 1] += amount;
}

static void add_values(struct table *sums, struct sample_key key, const struct sum *from) {
    struct sum *sum = sum_for(sums, key);
    for (size_t i = 0; i < MOST_SAMPLE_TYPES; i++)
        sum->values[i] += from->values[i];
}

struct table sums_copy(const struct table *sums) {
    struct table copy = NO_SUMS;
    TABLE_FOR_EACH(const struct sum, sum, sums)
        add_values(&copy, sum->key, sum);
    return copy;
}

void sums_change_keys(struct table *sums,
                      void (*change)(const void *context, struct sample_key *key),
                      const void *context) {
    struct table changed = NO_SUMS;
    TABLE_FOR_EACH(const struct sum, sum, sums) {
        struct sample_key key = sum->key;
        change(context, &key);
        add_values(&changed, key, sum);
    }
    sums_clear(sums);
    *sums = changed;
}

double sums_total(const struct table *sums, enum column column) {
    double total = 0;
    TABLE_FOR_EACH(const struct sum, sum, sums)
        total += sum->values[column];
    return total;
}

void sums_clear(struct table *sums) {
    TABLE_FOR_EACH(const struct sum, sum, sums)
        stack_release(sum->key.stack);
    sum_count -= table_count(sums);
    table_clear(sums);
}

const char *thread_name_intern(const char name[THREAD_NAME_SIZE]) {
    static struct table names = TABLE_SIZED(THREAD_NAME_SIZE, THREAD_NAME_SIZE);
    static const char *last;
    if (last && !memcmp(last, name, THREAD_NAME_SIZE))
        return last;
    char key[THREAD_NAME_SIZE] = {0};
    memcpy(key, name, strnlen(name, THREAD_NAME_SIZE - 1));
    if (!*key)
        return NULL;
    if (table_count(&names) >= MOST_THREAD_NAMES && !table_find(&names, key))
        return OTHER_NAME;
    return last = table_add(&names, key, NULL);
}

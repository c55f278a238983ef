#include "tests/unit/collector/scene.h"

enum { MUTEX = 0x5000, CODE_A = 0xa00, CODE_B = 0xb00, THREAD_A = 1, THREAD_B = 2 };

static void begin_on(uint64_t mutex, uint64_t time_ns, uint64_t weight) {
    struct wait_record record = {{.time_ns = time_ns, .address = mutex}, time_ns, weight};
    give(RECORD_WAIT_BEGIN, &record, sizeof record);
}

static void end_on(uint64_t mutex, uint64_t began_ns, uint64_t time_ns, uint64_t weight,
                   uint32_t flags) {
    struct wait_record record = {{time_ns, mutex, .flags = flags}, began_ns, weight};
    give(RECORD_WAIT_END, &record, sizeof record);
}

static void begin(uint64_t time_ns) {
    begin_on(MUTEX, time_ns, 1);
}

static void end(uint64_t began_ns, uint64_t time_ns) {
    end_on(MUTEX, began_ns, time_ns, 1, 0);
}

static void let_go(uint32_t tid, uint64_t time_ns) {
    give_event(RECORD_LET_GO, (struct event){time_ns, MUTEX, tid, 0});
}

static void name(uint32_t tid, uint64_t code) {
    give_sample(RECORD_HOLDER, (struct event){0, MUTEX, tid, 0}, 0, code);
}

static void assert_charged(uint64_t leaf, double waits, double delay_ns) {
    assert_close(under(window_sums(SOURCE_MUTEX), leaf, COLUMN_COUNT), waits);
    assert_close(under(window_sums(SOURCE_MUTEX), leaf, COLUMN_AMOUNT), delay_ns);
}

static void assert_settled(double delay_ns) {
    assert_close(sums_total(window_sums(SOURCE_MUTEX), COLUMN_AMOUNT), delay_ns);
    assert_int_equal(table_count(&host->contention.locks), 0);
    assert_int_equal(table_count(&host->contention.debts), 0);
}

static void close_window(int64_t time_ns) {
    contention_report_open(&host->contention, time_ns, tally_add_waiting, host->totals->next);
}

static void each_holder_pays_for_all_who_wait_meanwhile(void **state) {
    (void)state;
    begin(100);
    begin(150);
    let_go(THREAD_A, 200);
    name(THREAD_A, CODE_A);
    end(100, 210);
    let_go(THREAD_B, 300);
    name(THREAD_B, CODE_B);
    end(150, 305);
    assert_charged(CODE_A, 1, 110 + 60);
    assert_charged(CODE_B, 1, 95);
    assert_settled(110 + 155);
}

static void the_holders_stack_may_come_after_the_wait_ends(void **state) {
    (void)state;
    begin_on(MUTEX, 100, 5);
    let_go(THREAD_A, 200);
    end_on(MUTEX, 100, 210, 5, 0);
    name(THREAD_A, CODE_A);
    assert_charged(CODE_A, 5, 550);
    assert_settled(550);
}

static void times_out_of_order_keep_the_total(void **state) {
    (void)state;
    begin(150);
    begin(100);
    let_go(THREAD_A, 200);
    name(THREAD_A, CODE_A);
    begin(190);
    end(150, 240);
    end(100, 250);
    end(190, 260);
    assert_charged(CODE_A, 3, 90 + 150 + 70);
}

static void the_holder_pays_for_a_wait_that_timed_out(void **state) {
    (void)state;
    begin(100);
    end_on(MUTEX, 100, 150, 1, EVENT_GAVE_UP);
    let_go(THREAD_A, 900);
    name(THREAD_A, CODE_A);
    assert_charged(CODE_A, 1, 50);
    assert_settled(50);
}

static void an_unseen_unlock_leaves_the_holder_unknown(void **state) {
    (void)state;
    begin(100);
    end(100, 130);
    assert_charged(STAND_IN_UNKNOWN_HOLDER, 1, 30);
    assert_settled(30);
}

static void a_lost_stack_is_written_off_at_the_threads_next_unlock(void **state) {
    (void)state;
    begin(100);
    let_go(THREAD_A, 200);
    end(100, 210);
    let_go(THREAD_A, 300);
    assert_charged(STAND_IN_LOST, 1, 110);
    assert_settled(110);
}

static void a_window_counts_waits_whose_holder_never_sent_a_stack(void **state) {
    (void)state;
    begin(100);
    let_go(THREAD_A, 200);
    end(100, 210);
    close_window(900);
    assert_charged(STAND_IN_UNKNOWN_HOLDER, 1, 110);
}

static void a_window_has_only_its_own_part_of_a_wait(void **state) {
    (void)state;
    begin(100);
    contention_report_open(&host->contention, 400, tally_exclude_waiting, host->totals->next);
    let_go(THREAD_A, 450);
    name(THREAD_A, CODE_A);
    close_window(470);
    assert_charged(CODE_A, 0, 50);
    assert_charged(STAND_IN_STILL_HELD, 0, 20);
}

static void a_forgotten_wait_is_not_taken_for_a_later_one(void **state) {
    (void)state;
    begin(100);
    host->slot->losses[LOSS_MUTEX_RECORDS]++;
    intake_drain(host, false);
    begin(200);
    end(100, 300);
    let_go(THREAD_A, 400);
    name(THREAD_A, CODE_A);
    end(200, 400);
    assert_charged(STAND_IN_LOST, 1, 200);
    assert_charged(CODE_A, 1, 200);
    assert_settled(400);
}

/* A plug-in is reported when a stack first passes through it, which may be the holder's. */
static void the_mutexs_module_may_be_reported_during_the_wait(void **state) {
    (void)state;
    begin(100);
    let_go(THREAD_A, 200);
    give_module('a', MUTEX - 8, MUTEX + 8);
    name(THREAD_A, CODE_A);
    end(100, 210);
    assert_charged(CODE_A, 1, 110);
    assert_settled(110);
    assert_int_equal(table_count(window_sums(SOURCE_MUTEX)), 1);
}

static void too_many_locks_go_to_lost(void **state) {
    (void)state;
    const uint64_t count = MOST_LOCKS + 10;
    for (uint64_t i = 1; i <= count; i++) {
        begin_on(8 * i, 10 * i, 1);
        end_on(8 * i, 10 * i, 10 * i + 3, 1, EVENT_GAVE_UP);
    }
    assert_int_equal(table_count(&host->contention.locks), 10);
    close_window(0);
    assert_charged(STAND_IN_LOST, MOST_LOCKS, 3 * MOST_LOCKS);
    assert_charged(STAND_IN_STILL_HELD, 10, 30);
}

static void too_many_debts_go_to_lost(void **state) {
    (void)state;
    for (uint64_t i = 1; i <= MOST_DEBTS + 1; i++) {
        begin(10 * i);
        let_go(i, 10 * i + 2);
        end(10 * i, 10 * i + 3);
    }
    name(MOST_DEBTS + 1, CODE_A);
    assert_charged(STAND_IN_LOST, MOST_DEBTS, 3 * MOST_DEBTS);
    assert_charged(CODE_A, 1, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(each_holder_pays_for_all_who_wait_meanwhile),
        SCENE(the_holders_stack_may_come_after_the_wait_ends),
        SCENE(times_out_of_order_keep_the_total),
        SCENE(the_holder_pays_for_a_wait_that_timed_out),
        SCENE(an_unseen_unlock_leaves_the_holder_unknown),
        SCENE(a_lost_stack_is_written_off_at_the_threads_next_unlock),
        SCENE(a_window_counts_waits_whose_holder_never_sent_a_stack),
        SCENE(a_window_has_only_its_own_part_of_a_wait),
        SCENE(a_forgotten_wait_is_not_taken_for_a_later_one),
        SCENE(the_mutexs_module_may_be_reported_during_the_wait),
        SCENE(too_many_locks_go_to_lost),
        SCENE(too_many_debts_go_to_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

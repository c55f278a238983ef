#include "tests/unit/control/checks.h"

#include "preload/channel/ring.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static struct ring ring;
static struct ring_reader reader;
static struct ring_record record;

static void start_at(uint64_t position) {
    memset(&ring, 0, sizeof ring);
    ring.head = ring.tail = position;
    reader = (struct ring_reader){&ring, position, position};
}

static enum ring_write_result write_word(uint64_t word, size_t spare_words) {
    return ring_write(&ring, 1, &word, sizeof word, spare_words);
}

static void assert_next_is(uint64_t word) {
    ring_look(&reader);
    assert_true(ring_read(&reader, &record));
    assert_int_equal(record.words[0], word);
}

static void a_record_wraps_at_any_word(void **state) {
    (void)state;
    const uint64_t words[] = {11, 22, 33, 44};
    for (uint64_t before_end = 0; before_end < 7; before_end++) {
        start_at(RING_WORDS - before_end);
        assert_int_equal(ring_write(&ring, 200, words, sizeof words, 0), RING_WRITTEN);
        assert_next_is(11);
        assert_int_equal(record.type, 200);
        assert_int_equal(record.size, sizeof words);
        assert_memory_equal(record.words, words, sizeof words);
        assert_false(ring_read(&reader, &record));
    }
}

static void reserved_room_is_left_to_those_who_may_use_it(void **state) {
    (void)state;
    start_at(0);
    uint64_t count = 0, wakes = 0;
    for (enum ring_write_result result; (result = write_word(count, 100)); count++)
        wakes += result == RING_FILLING;
    assert_int_equal(count, (RING_WORDS - 100) / 2);
    assert_int_equal(wakes, 7);
    while (write_word(count, 0))
        count++;
    assert_int_equal(count, RING_WORDS / 2);

    assert_next_is(0);
    assert_int_equal(write_word(0, 0), RING_FULL);
    ring_release(&reader);
    assert_int_not_equal(write_word(count, 0), RING_FULL);
    for (uint64_t word = 1; word <= count; word++)
        assert_next_is(word);
}

static void an_unfinished_record_holds_up_the_rest_until_skipped(void **state) {
    (void)state;
    start_at(0);
    for (int i = 0; i < RING_WORDS / 2; i++) { /* Leaves headers of an earlier lap everywhere. */
        write_word(1, 0);
        assert_next_is(1);
    }
    ring_release(&reader);
    ring.head += 6;
    write_word(2, 0);
    ring_look(&reader);
    assert_false(ring_read(&reader, &record));
    assert_false(ring_is_read(&reader));
    ring_skip_unfinished(&reader);
    assert_next_is(2);
}

static uint64_t *guarded_page;

static void skip_the_writer(int signal) {
    (void)signal;
    ring_look(&reader);
    ring_skip_unfinished(&reader);
    ring_release(&reader);
    mprotect(guarded_page, getpagesize(), PROT_READ);
}

/* The fault stops the writer in the middle of its record. */
static void a_writer_that_was_skipped_learns_of_it(void **state) {
    (void)state;
    start_at(0);
    guarded_page = mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction previous;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = skip_the_writer}, &previous);
    enum ring_write_result result = ring_write(&ring, 1, guarded_page, 64, 0);
    sigaction(SIGSEGV, &previous, NULL);
    assert_int_equal(reader.position, 9);
    assert_int_equal(result, RING_FULL);
}

static void a_stray_head_or_tail_is_mended(void **state) {
    (void)state;
    const uint64_t strays[] = {0, 5 * RING_WORDS, UINT64_MAX, UINT64_C(1) << 63};
    for (size_t i = 0; i < 2 * ARRAY_SIZE(strays); i++) {
        start_at(3 * RING_WORDS);
        *(i % 2 ? &ring.head : &ring.tail) = strays[i / 2];
        assert_int_equal(write_word(1, 0), RING_FULL);
        ring_look(&reader);
        assert_true(ring_is_read(&reader));
        assert_int_equal(write_word(2, 0), RING_WRITTEN);
        assert_next_is(2);
    }
}

static void a_length_that_cannot_be_right_is_not_followed(void **state) {
    (void)state;
    const uint64_t lengths[] = {2, RING_LONGEST_RECORD_WORDS + 1};
    for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
        start_at(0);
        write_word(1, 0);
        ring.words[0] += (lengths[i] - 1) << 8;
        ring.head += i * RING_WORDS / 2;
        ring_look(&reader);
        assert_false(ring_read(&reader, &record));
    }
}

enum { WRITERS = 6, RECORDS_EACH = 20000, LONGEST = 23 };

static void *write_many(void *writer) {
    for (uint64_t number = 0; number < RECORDS_EACH; number++) {
        uint64_t words[LONGEST], length = number % LONGEST + 1;
        for (uint64_t i = 0; i < length; i++)
            words[i] = number + i;
        while (!ring_write(&ring, (uintptr_t)writer, words, length * sizeof *words,
                           (uintptr_t)writer * 100))
            usleep(100);
    }
    return NULL;
}

static void many_writers_lose_and_mix_nothing(void **state) {
    (void)state;
    start_at(0);
    pthread_t threads[WRITERS];
    for (uintptr_t i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_many, (void *)i), 0);
    uint64_t next[WRITERS] = {0};
    for (int left = WRITERS * RECORDS_EACH; left; usleep(50)) {
        for (ring_look(&reader); ring_read(&reader, &record); left--) {
            assert_in_range(record.type, 0, WRITERS - 1);
            uint64_t number = next[record.type]++;
            assert_int_equal(record.size / 8, number % LONGEST + 1);
            for (uint64_t i = 0; i < record.size / 8; i++)
                assert_int_equal(record.words[i], number + i);
        }
        ring_release(&reader);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(ring.head, reader.position);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_wraps_at_any_word),
        cmocka_unit_test(reserved_room_is_left_to_those_who_may_use_it),
        cmocka_unit_test(an_unfinished_record_holds_up_the_rest_until_skipped),
        cmocka_unit_test(a_writer_that_was_skipped_learns_of_it),
        cmocka_unit_test(a_stray_head_or_tail_is_mended),
        cmocka_unit_test(a_length_that_cannot_be_right_is_not_followed),
        cmocka_unit_test(many_writers_lose_and_mix_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a walk keeps for the next one, on hand-made stacks of made-up code. */
#include "tests/unit/control/checks.h"

#include "preload/unwind/unwinder.h"

#include <sys/mman.h>

/* Return addresses. SMALL and TWIN have frames of one size; ELASTIC has a frame pointer. */
enum { SMALL = 0x100000, TWIN, LARGE, ELASTIC, WITHOUT_DATA, HIDDEN, ROOT };
enum { STACK_WORDS = 4096, STACK_BYTES = STACK_WORDS * 8, BOTTOM = 32, ROOM = 1024 };

static struct unwinder unwinder;
static struct walk walk;
static uint64_t frames[ROOM], *stack;

static struct {
    uint64_t pc, sp, fp;
    struct address_range stack;
    size_t most_frames;
} start;

static bool is_readable(uint64_t address) {
    return range_holds((struct address_range){(uint64_t)stack, STACK_BYTES}, address);
}

static uint64_t address_of(size_t word) {
    return (uint64_t)&stack[word];
}

static void teach(uint64_t return_address, unwind_rule rule) {
    rule_cache_store(&unwinder.rules, return_address - 1, rule);
}

static void start_in(uint64_t return_address) {
    start.pc = return_address - 1;
}

static int begin(void **state) {
    (void)state;
    static const struct unwinder_hooks hooks = {.is_readable = is_readable};
    memset(&unwinder, 0, sizeof unwinder);
    memset(&walk, 0, sizeof walk);
    unwinder.hooks = &hooks;
    unwinder.hidden = (struct address_range){HIDDEN - 1, 1};
    teach(SMALL, rule_make(RULE_FROM_SP, 16, 0));
    teach(TWIN, rule_make(RULE_FROM_SP, 16, 0));
    teach(HIDDEN, rule_make(RULE_FROM_SP, 16, 0));
    teach(LARGE, rule_make(RULE_FROM_SP, 32, 16));
    teach(ELASTIC, rule_make(RULE_FROM_FP, 16, 16));
    teach(WITHOUT_DATA, RULE_NO_DATA);
    teach(ROOT, RULE_ROOT);
    stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start_in(SMALL);
    start.sp = address_of(BOTTOM);
    start.fp = 0;
    start.stack = (struct address_range){address_of(0), STACK_BYTES};
    start.most_frames = ROOM;
    return stack == MAP_FAILED;
}

static int end(void **state) {
    (void)state;
    return munmap(stack, STACK_BYTES);
}

static struct walk *prepare(struct walk *which, uint64_t *room) {
    which->registers = (struct registers){.known = REGISTERS_OF_FRAME};
    which->registers.value[REGISTER_PC] = start.pc;
    which->registers.value[REGISTER_SP] = start.sp;
    which->registers.value[REGISTER_FP] = start.fp;
    which->stack = start.stack;
    which->most_frames = start.most_frames;
    which->frames = room;
    return which;
}

static bool would_repeat(void) {
    return unwinder_would_repeat(&unwinder, prepare(&walk, frames));
}

static void take_walk(void) {
    unwinder_walk(&unwinder, prepare(&walk, frames));
}

static void assert_walks(const uint64_t *expected, size_t count) {
    take_walk();
    assert_int_equal(walk.frame_count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(frames[i] + 1, expected[i]);
}

#define ASSERT_WALKS(...) \
    assert_walks((uint64_t[]){__VA_ARGS__}, ARRAY_SIZE(((uint64_t[]){__VA_ARGS__})))

/* Of the frame `depth` above the leaf, where all are SMALL. */
static uint64_t *return_slot(size_t depth) {
    return &stack[BOTTOM + 2 * depth + 1];
}

static void lay_small_frames(size_t count) {
    for (size_t depth = 0; depth < count; depth++)
        *return_slot(depth) = depth + 1 < count ? SMALL : ROOT;
}

static void a_stack_repeats_whatever_its_variables_hold(void **state) {
    (void)state;
    lay_small_frames(3);
    assert_false(would_repeat());
    ASSERT_WALKS(SMALL, SMALL, SMALL, ROOT);
    stack[BOTTOM] = stack[BOTTOM + 2] = start.fp = 7;
    assert_true(would_repeat());
}

static void any_other_caller_is_noticed_at_any_depth(void **state) {
    (void)state;
    for (size_t count = 2; count < MOST_FOOTPRINTS + 20; count++) {
        lay_small_frames(count);
        take_walk();
        assert_int_equal(walk.frame_count, count + 1);
        assert_true(would_repeat() || count > MOST_FOOTPRINTS / 2);
        for (size_t depth = 0; depth < count; depth++) {
            uint64_t caller = *return_slot(depth);
            *return_slot(depth) = TWIN;
            assert_false(would_repeat());
            *return_slot(depth) = caller;
        }
        start_in(TWIN);
        assert_false(would_repeat());
        start_in(SMALL);
    }
}

static void every_input_is_compared(void **state) {
    (void)state;
    lay_small_frames(3);
    take_walk();
    uint64_t *inputs[] = {&start.pc, &start.sp, &start.stack.start, &start.stack.size,
                          &start.most_frames};
    for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
        *inputs[i] -= 16;
        assert_false(would_repeat());
        *inputs[i] += 16;
        assert_true(would_repeat());
    }
}

/* As after alloca: the return addresses of the earlier call are all still there. */
static void a_moved_frame_pointer_is_noticed(void **state) {
    (void)state;
    stack[101] = ROOT;
    stack[201] = TWIN;
    stack[203] = ROOT;
    start_in(ELASTIC);
    start.fp = address_of(100);
    ASSERT_WALKS(ELASTIC, ROOT);
    assert_true(would_repeat());
    start.fp = address_of(200);
    assert_false(would_repeat());

    start_in(LARGE);
    stack[BOTTOM + 2] = address_of(100);
    stack[BOTTOM + 3] = ELASTIC;
    ASSERT_WALKS(LARGE, ELASTIC, ROOT);
    assert_true(would_repeat());
    stack[BOTTOM + 2] = address_of(200);
    assert_false(would_repeat());
    ASSERT_WALKS(LARGE, ELASTIC, TWIN, ROOT);
}

static void new_code_at_an_old_address_has_its_own_rule(void **state) {
    (void)state;
    lay_small_frames(2);
    ASSERT_WALKS(SMALL, SMALL, ROOT);
    rule_cache_drop(&unwinder.rules, SMALL - 1, SMALL);
    teach(SMALL, rule_make(RULE_FROM_SP, 32, 0));
    assert_false(would_repeat());
    ASSERT_WALKS(SMALL, ROOT);
    assert_true(would_repeat());
}

/* Its callers may be out of sight, and what cut it short may pass. */
static void a_stack_that_was_cut_short_never_repeats(void **state) {
    (void)state;
    lay_small_frames(3);
    take_walk();
    start.most_frames = 2;
    ASSERT_WALKS(SMALL, SMALL);
    assert_false(would_repeat());
}

static void a_slow_step_leaves_nothing_to_repeat(void **state) {
    (void)state;
    *return_slot(0) = WITHOUT_DATA;
    start.fp = address_of(100);
    stack[101] = ROOT;
    ASSERT_WALKS(SMALL, WITHOUT_DATA, ROOT);
    stack[101] = TWIN;
    assert_false(would_repeat());
}

static void the_stack_of_an_ended_thread_is_not_read(void **state) {
    (void)state;
    lay_small_frames(3);
    take_walk();
    assert_int_equal(mprotect(stack, STACK_BYTES, PROT_NONE), 0);
    start.stack = (struct address_range){0}; /* A coroutine is now where it was. */
    assert_false(would_repeat());
}

static void a_coroutines_stack_is_walked_but_never_trusted(void **state) {
    (void)state;
    lay_small_frames(2);
    start.stack = (struct address_range){0};
    ASSERT_WALKS(SMALL, SMALL, ROOT);
    assert_int_equal(mprotect(stack, STACK_BYTES, PROT_NONE), 0);
    assert_false(would_repeat());
}

static uint64_t draw(uint64_t bound) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (seed >> 33) % bound;
}

/* Odd words are return addresses, and even ones are frame pointers. */
static uint64_t any_word(size_t word) {
    return word % 2 ? SMALL + draw(ROOT - SMALL + 1) : address_of(word + 2 + 2 * draw(3));
}

static void a_used_walk_agrees_with_a_new_one(void **state) {
    (void)state;
    enum { WORDS = 40, ROUNDS = 50000 };
    static struct walk fresh;
    static uint64_t fresh_frames[ROOM];
    size_t repeats = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t word = BOTTOM + draw(WORDS);
        stack[word] = any_word(word);
        if (!draw(8))
            start.fp = any_word(BOTTOM);
        if (!draw(8))
            start_in(any_word(1));
        if (!draw(16))
            start.sp = address_of(BOTTOM + 2 * draw(2));
        if (would_repeat())
            repeats++;
        else
            take_walk();
        memset(&fresh, 0, sizeof fresh);
        unwinder_walk(&unwinder, prepare(&fresh, fresh_frames));
        assert_int_equal(walk.reached_root, fresh.reached_root);
        assert_int_equal(walk.frame_count, fresh.frame_count);
        assert_memory_equal(frames, fresh_frames, fresh.frame_count * sizeof *frames);
        for (size_t i = 0; i < walk.frame_count; i++)
            assert_int_not_equal(frames[i] + 1, HIDDEN);
    }
    assert_in_range(repeats, ROUNDS / 10, ROUNDS);
}

#define WITH_STACK(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STACK(a_stack_repeats_whatever_its_variables_hold),
        WITH_STACK(any_other_caller_is_noticed_at_any_depth),
        WITH_STACK(every_input_is_compared),
        WITH_STACK(a_moved_frame_pointer_is_noticed),
        WITH_STACK(new_code_at_an_old_address_has_its_own_rule),
        WITH_STACK(a_stack_that_was_cut_short_never_repeats),
        WITH_STACK(a_slow_step_leaves_nothing_to_repeat),
        WITH_STACK(the_stack_of_an_ended_thread_is_not_read),
        WITH_STACK(a_coroutines_stack_is_walked_but_never_trusted),
        WITH_STACK(a_used_walk_agrees_with_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

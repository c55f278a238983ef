/* Filters can only be added, so each test's filter judges a call number of its own. None of them is
 * given to the kernel. */
#include "tests/unit/control/checks.h"

#include "preload/recorder/seccomp_filters.h"
#include "preload/unwind/cpu.h"

#include <linux/seccomp.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW_IF(test, value) \
    BPF_JUMP(BPF_JMP | (test), value, 0, 1), RETURN(SECCOMP_RET_ALLOW), RETURN(SECCOMP_RET_KILL)
#define ADD_FILTER(number, ...)                                                                 \
    do {                                                                                        \
        const struct sock_filter code[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, number, 1, 0), \
                                           RETURN(SECCOMP_RET_ALLOW), __VA_ARGS__};             \
        seccomp_filters_add(code, ARRAY_SIZE(code));                                            \
    } while (0)

static bool allows(long number, long first, long second) {
    return seccomp_filters_allow(number, (const long[6]){first, second});
}

static bool spares(long number) {
    return seccomp_filters_spare(number, (const long[6]){0});
}

static void the_harshest_filter_wins(void **state) {
    (void)state;
    assert_false(seccomp_filters_exist);
    ADD_FILTER(1, RETURN(SECCOMP_RET_ERRNO | 13));
    assert_true(seccomp_filters_exist);
    assert_false(allows(1, 0, 0));
    assert_true(spares(1));
    ADD_FILTER(1, RETURN(SECCOMP_RET_KILL_PROCESS));
    ADD_FILTER(1, RETURN(SECCOMP_RET_ALLOW));
    assert_false(spares(1));
    ADD_FILTER(2, RETURN(SECCOMP_RET_TRAP));
    assert_false(spares(2));
    assert_true(allows(3, 0, 0));
}

static void arithmetic_is_on_32_bits(void **state) {
    (void)state;
    static const struct {
        unsigned operation;
        uint32_t left, right, result;
    } cases[] = {
        {BPF_ADD, ~0u, 3, 2},        {BPF_SUB, 2, 3, ~0u},       {BPF_MUL, 0x80000003, 2, 6},
        {BPF_DIV, ~0u, 2, ~0u >> 1}, {BPF_AND, 6, 3, 2},         {BPF_OR, 6, 3, 7},
        {BPF_XOR, 6, 3, 5},          {BPF_LSH, 3, 31, 1u << 31}, {BPF_RSH, ~0u, 31, 1},
    };
    for (unsigned i = 0; i < ARRAY_SIZE(cases); i++) {
        ADD_FILTER(100 + i, LOAD(args[1]), BPF_STMT(BPF_MISC | BPF_TAX, 0), LOAD(args[0]),
                   BPF_STMT(BPF_ALU | cases[i].operation | BPF_X, 0),
                   ALLOW_IF(BPF_JEQ, cases[i].result));
        assert_true(allows(100 + i, cases[i].left, cases[i].right));
        assert_false(allows(100 + i, 0, 1 + (cases[i].operation == BPF_SUB)));
    }
}

static void comparisons_are_unsigned(void **state) {
    (void)state;
    ADD_FILTER(200, LOAD(args[0]), ALLOW_IF(BPF_JGT, 5));
    ADD_FILTER(201, LOAD(args[0]), ALLOW_IF(BPF_JGE, 5));
    ADD_FILTER(202, LOAD(args[0]), ALLOW_IF(BPF_JSET, 6));
    assert_true(allows(200, -1, 0) && !allows(200, 5, 0));
    assert_true(allows(201, 5, 0) && !allows(201, 4, 0));
    assert_true(allows(202, 3, 0) && !allows(202, 9, 0));
}

static void memory_jumps_and_computed_answers_work(void **state) {
    (void)state;
    ADD_FILTER(300, LOAD(args[0]), BPF_STMT(BPF_ALU | BPF_NEG, 0), BPF_STMT(BPF_ST, 15),
               BPF_STMT(BPF_JMP | BPF_JA, 1), RETURN(SECCOMP_RET_KILL),
               BPF_STMT(BPF_LDX | BPF_MEM, 15), BPF_STMT(BPF_LD | BPF_IMM, 0),
               BPF_STMT(BPF_MISC | BPF_TXA, 0), BPF_STMT(BPF_RET | BPF_A, 0));
    assert_true(allows(300, -(long)SECCOMP_RET_ALLOW, 0));
    assert_false(allows(300, SECCOMP_RET_ALLOW, 0));
    ADD_FILTER(301, LOAD(arch), ALLOW_IF(BPF_JEQ, CPU_AUDIT_ARCH));
    ADD_FILTER(301, BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
               ALLOW_IF(BPF_JEQ, sizeof(struct seccomp_data)));
    assert_true(allows(301, 0, 0));
    ADD_FILTER(302, BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0), RETURN(SECCOMP_RET_ALLOW));
    assert_false(spares(302));
}

/* Last, since it forbids everything. */
static void repeats_take_no_room_and_overflow_forbids_all(void **state) {
    (void)state;
    for (int i = 0; i < 1000; i++)
        ADD_FILTER(400, RETURN(SECCOMP_RET_KILL));
    assert_true(allows(3, 0, 0));
    for (int i = 0; i < 1000; i++)
        ADD_FILTER(400 + i, RETURN(SECCOMP_RET_KILL));
    assert_false(spares(3));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_harshest_filter_wins),
        cmocka_unit_test(arithmetic_is_on_32_bits),
        cmocka_unit_test(comparisons_are_unsigned),
        cmocka_unit_test(memory_jumps_and_computed_answers_work),
        cmocka_unit_test(repeats_take_no_room_and_overflow_forbids_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "preload/recorder/seccomp_filters.h"

#include "preload/unwind/cpu.h"

#include <linux/seccomp.h>

atomic_bool seccomp_filters_exist;

enum { MOST_FILTERS = 64, MOST_INSTRUCTIONS = 8192 };

static struct sock_filter instructions[MOST_INSTRUCTIONS];
static struct {
    unsigned first;
    _Atomic unsigned length; /* Stored last: 0 until the copy is whole. */
} filters[MOST_FILTERS];
static _Atomic unsigned filter_count, instruction_count;
static atomic_bool all_forbidden;

void seccomp_filters_forbid_all(void) {
    all_forbidden = true;
    seccomp_filters_exist = true;
}

void seccomp_filters_add(const struct sock_filter *code, unsigned length) {
    /* Programs that confine each thread install the same filter again and again. */
    for (unsigned i = 0; i < filter_count && i < MOST_FILTERS; i++)
        if (filters[i].length == length &&
            !memcmp(&instructions[filters[i].first], code, length * sizeof *code))
            return;
    unsigned index = filter_count++, first = atomic_fetch_add(&instruction_count, length);
    if (index >= MOST_FILTERS || first + length > MOST_INSTRUCTIONS) {
        seccomp_filters_forbid_all();
        return;
    }
    memcpy(&instructions[first], code, length * sizeof *code);
    filters[index].first = first;
    filters[index].length = length;
    seccomp_filters_exist = true;
}

struct machine {
    uint32_t accumulator, index, memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter instruction,
                     const struct seccomp_data *call) {
    uint32_t word = instruction.k;
    if (BPF_MODE(instruction.code) == BPF_ABS && instruction.k <= sizeof *call - sizeof word)
        memcpy(&word, (const char *)call + instruction.k, sizeof word);
    else if (BPF_MODE(instruction.code) == BPF_MEM)
        word = machine->memory[instruction.k % BPF_MEMWORDS];
    else if (BPF_MODE(instruction.code) == BPF_LEN)
        word = sizeof *call;
    return word;
}

static uint32_t calculate(unsigned operation, uint32_t left, uint32_t right) {
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return left / right;
    case BPF_AND:
        return left & right;
    case BPF_OR:
        return left | right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << right % 32;
    case BPF_RSH:
        return left >> right % 32;
    default:
        return -left;
    }
}

static uint32_t jump_distance(struct sock_filter instruction, uint32_t left, uint32_t right) {
    unsigned test = BPF_OP(instruction.code);
    if (test == BPF_JA)
        return instruction.k;
    bool holds = (test == BPF_JEQ && left == right) || (test == BPF_JGT && left > right) ||
                 (test == BPF_JGE && left >= right) || (test == BPF_JSET && left & right);
    return holds ? instruction.jt : instruction.jf;
}

static uint32_t run(const struct sock_filter *code, unsigned length,
                    const struct seccomp_data *call) {
    struct machine machine = {0};
    for (uint64_t next = 0; next < length; next++) {
        struct sock_filter instruction = code[next];
        uint32_t operand = BPF_SRC(instruction.code) == BPF_X ? machine.index : instruction.k;
        switch (BPF_CLASS(instruction.code)) {
        case BPF_LD:
            machine.accumulator = load(&machine, instruction, call);
            break;
        case BPF_LDX:
            machine.index = load(&machine, instruction, call);
            break;
        case BPF_ST:
            machine.memory[instruction.k % BPF_MEMWORDS] = machine.accumulator;
            break;
        case BPF_STX:
            machine.memory[instruction.k % BPF_MEMWORDS] = machine.index;
            break;
        case BPF_ALU:
            if (BPF_OP(instruction.code) == BPF_DIV && !operand)
                return SECCOMP_RET_KILL_THREAD; /* The kernel ends the filter with 0. */
            machine.accumulator = calculate(BPF_OP(instruction.code), machine.accumulator, operand);
            break;
        case BPF_JMP:
            next += jump_distance(instruction, machine.accumulator, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(instruction.code) == BPF_A ? machine.accumulator : instruction.k;
        default:
            if (BPF_MISCOP(instruction.code) == BPF_TAX)
                machine.index = machine.accumulator;
            else
                machine.accumulator = machine.index;
        }
    }
    return SECCOMP_RET_ALLOW; /* The kernel refuses a filter that can run off its end. */
}

/* The harshest answer wins, which as a signed number is the lowest. */
static int32_t verdict(long number, const long arguments[6]) {
    struct seccomp_data call = {.nr = (int)number,
                                .arch = CPU_AUDIT_ARCH,
                                .instruction_pointer = (uint64_t)seccomp_filters_allow};
    memcpy(call.args, arguments, sizeof call.args);
    int32_t harshest = (int32_t)(all_forbidden ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW);
    for (unsigned i = 0; i < filter_count && i < MOST_FILTERS; i++) {
        unsigned length = filters[i].length;
        int32_t action = (int32_t)(run(&instructions[filters[i].first], length, &call) &
                                   SECCOMP_RET_ACTION_FULL);
        harshest = action < harshest ? action : harshest;
    }
    return harshest;
}

bool seccomp_filters_allow(long number, const long arguments[6]) {
    return verdict(number, arguments) == SECCOMP_RET_ALLOW;
}

bool seccomp_filters_spare(long number, const long arguments[6]) {
    return verdict(number, arguments) >= (int32_t)SECCOMP_RET_ERRNO;
}

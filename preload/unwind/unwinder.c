#include "preload/unwind/unwinder.h"

#include "preload/unwind/start_files.h"

#include <stddef.h>

enum { SPINS_BEFORE_YIELD = 400, MOST_YIELDS = 50, MOST_HIDDEN_FRAMES = 64 };

/* Where a walk stands. Cached rules keep only these three registers up to date; walk.registers
 * stays behind at the last frame for which all were known, `steps_since_anchor` frames ago. */
struct cursor {
    struct unwinder *unwinder;
    struct walk *walk;
    struct memory_reader memory;
    uint64_t address, sp, fp;
    bool interrupted;        /* The address is the next instruction, not a return address less 1. */
    bool anchor_interrupted; /* The same for walk.registers. */
    size_t steps_since_anchor;
    uint64_t fp_slot;       /* Where `fp` was read from. */
    size_t footprint_count; /* More than there is room for, once they do not tell all. */
    unwind_rule learned;
    bool stepped;
    bool wants_only_data; /* No rule may be made up from the code. */
};

enum step { STEP_DONE, STEP_AT_ROOT, STEP_FAILED };

static bool take_stepper(struct unwinder *unwinder) {
    for (int attempt = 0; attempt < SPINS_BEFORE_YIELD + MOST_YIELDS; attempt++) {
        if (!atomic_load_explicit(&unwinder->stepper_taken, memory_order_relaxed) &&
            !atomic_exchange_explicit(&unwinder->stepper_taken, true, memory_order_acquire))
            return true;
        if (attempt < SPINS_BEFORE_YIELD)
            cpu_pause();
        else
            unwinder->hooks->yield();
    }
    return false;
}

static void with_stepper(struct cursor *cursor, void (*work)(void *cursor)) {
    struct unwinder *unwinder = cursor->unwinder;
    uint64_t saved;
    if (!unwinder->hooks->enter_libunwind(&saved))
        return;
    if (take_stepper(unwinder)) {
        cpu_call_on_stack(work, cursor, unwinder->stepper_stack + sizeof unwinder->stepper_stack);
        atomic_store_explicit(&unwinder->stepper_taken, false, memory_order_release);
    }
    unwinder->hooks->leave_libunwind(&saved);
}

static uint64_t next_instruction(const struct cursor *cursor) {
    return cursor->address + !cursor->interrupted;
}

static void learn_from_module(void *argument) {
    struct cursor *cursor = argument;
    cursor->learned =
        dwarf_stepper_learn(&cursor->unwinder->stepper, cursor->address, &cursor->memory);
    if (cursor->learned == RULE_NO_DATA && !cursor->wants_only_data)
        cursor->learned =
            start_files_rule(next_instruction(cursor), !cursor->interrupted, &cursor->memory);
}

static bool code_matches(struct cursor *cursor, bool (*test)(const uint8_t *code)) {
    return memory_is_readable(&cursor->memory, next_instruction(cursor), CODE_PATTERN_BYTES) &&
           test((const uint8_t *)next_instruction(cursor));
}

static __attribute__((noinline)) unwind_rule learn_rule(struct cursor *cursor) {
    struct unwinder *unwinder = cursor->unwinder;
    enum unwinder_mode mode = atomic_load_explicit(&unwinder->mode, memory_order_acquire);
    struct dl_find_object module;
    /* Generated code is never cached: nothing says when its memory is put to another use. */
    bool in_module = _dl_find_object((void *)cursor->address, &module) == 0;
    bool may_cache = in_module && unwinder->hooks->found_module(&module);

    cursor->learned = RULE_UNKNOWN;
    if (code_matches(cursor, code_returns_from_signal))
        cursor->learned = RULE_SIGNAL;
    else if (mode == UNWIND_TO_CALLER)
        return range_holds(unwinder->hidden, cursor->address) ? RULE_NO_DATA : RULE_UNKNOWN;
    else if (mode == UNWIND_BY_FRAME_POINTER || !in_module)
        cursor->learned = RULE_NO_DATA;
    else
        with_stepper(cursor, learn_from_module);
    if (may_cache && cursor->learned != RULE_UNKNOWN)
        rule_cache_store(&unwinder->rules, cursor->address, cursor->learned);
    return cursor->learned;
}

static void move_to(struct cursor *cursor, const struct registers *registers, bool interrupted) {
    cursor->address = registers->value[REGISTER_PC] - !interrupted;
    cursor->sp = registers->value[REGISTER_SP];
    cursor->fp = registers->value[REGISTER_FP];
    cursor->interrupted = interrupted;
}

/* Starts afresh from walk.registers, perhaps on another stack. */
static void drop_anchor(struct cursor *cursor, bool interrupted) {
    move_to(cursor, &cursor->walk->registers, interrupted);
    cursor->anchor_interrupted = interrupted;
    cursor->steps_since_anchor = 0;
    struct address_range stack = cursor->walk->stack;
    uint64_t lowest = (cursor->sp - RED_ZONE_BYTES) / sizeof lowest * sizeof lowest;
    uint64_t size = range_holds(stack, lowest) ? stack.start + stack.size - lowest : 0;
    cursor->memory.safe = (struct address_range){lowest, size};
}

/* Most complex rules need only the stack and frame pointers. For the others, libunwind retraces the
 * frames since the anchor to recover every register. */
static void step_with_real_values(void *argument) {
    struct cursor *cursor = argument;
    const struct dwarf_stepper *stepper = &cursor->unwinder->stepper;
    struct registers *registers = &cursor->walk->scratch;
    *registers = (struct registers){.known = REGISTERS_OF_FRAME};
    registers->value[REGISTER_PC] = cursor->address;
    registers->value[REGISTER_SP] = cursor->sp;
    registers->value[REGISTER_FP] = cursor->fp;
    if ((cursor->stepped = dwarf_stepper_step(stepper, registers, &cursor->memory))) {
        move_to(cursor, registers, false);
        cursor->steps_since_anchor++;
        return;
    }
    registers = &cursor->walk->registers;
    for (size_t step = 0; step <= cursor->steps_since_anchor; step++) {
        registers->value[REGISTER_PC] -= step || !cursor->anchor_interrupted;
        if (!dwarf_stepper_step(stepper, registers, &cursor->memory))
            return;
    }
    cursor->stepped = true;
    drop_anchor(cursor, false);
}

static enum step step_by_rule(struct cursor *cursor, unwind_rule rule) {
    struct memory_reader *memory = &cursor->memory;
    uint64_t base = rule_kind(rule) == RULE_FROM_SP ? cursor->sp : cursor->fp;
    uint64_t cfa = base + rule_cfa_offset(rule), return_address;
    if (cfa <= cursor->sp ||
        !memory_read_word(memory, cfa - RETURN_ADDRESS_BELOW_CFA, &return_address) ||
        (rule_fp_below_cfa(rule) &&
         !memory_read_word(memory, cfa - rule_fp_below_cfa(rule), &cursor->fp)))
        return STEP_FAILED;
    cursor->address = return_address - 1;
    cursor->sp = cfa;
    cursor->interrupted = false;
    cursor->steps_since_anchor++;
    return STEP_DONE;
}

static enum step step_without_data(struct cursor *cursor) {
    if (cursor->interrupted && code_matches(cursor, code_has_no_frame))
        return step_by_rule(cursor, rule_make(RULE_FROM_SP, RETURN_ADDRESS_BELOW_CFA, 0));
    /* The ABI marks the outermost frame with a frame pointer of 0. */
    if (!cursor->fp)
        return cursor->interrupted ? STEP_FAILED : STEP_AT_ROOT;
    /* The register may hold anything. On the thread's own stack, a real frame is there too. */
    if (cursor->fp % sizeof cursor->fp ||
        (cursor->memory.safe.size && !range_holds(cursor->memory.safe, cursor->fp)))
        return STEP_FAILED;
    return step_by_rule(cursor, rule_make(RULE_FROM_FP, FRAME_RECORD_BYTES, FRAME_RECORD_BYTES));
}

static enum step step_out_of_signal(struct cursor *cursor) {
    if (!memory_is_readable(&cursor->memory, cursor->sp, offsetof(ucontext_t, uc_sigmask)))
        return STEP_FAILED;
    registers_from_signal(&cursor->walk->registers, (const ucontext_t *)cursor->sp);
    drop_anchor(cursor, true);
    return STEP_DONE;
}

static enum step step(struct cursor *cursor, unwind_rule rule) {
    switch (rule_kind(rule)) {
    case RULE_FROM_SP:
    case RULE_FROM_FP:
        return step_by_rule(cursor, rule);
    case RULE_ROOT:
        return STEP_AT_ROOT;
    case RULE_SIGNAL:
        return step_out_of_signal(cursor);
    case RULE_NO_DATA:
        return step_without_data(cursor);
    case RULE_COMPLEX:
        cursor->stepped = false;
        with_stepper(cursor, step_with_real_values);
        return cursor->stepped ? STEP_DONE : STEP_FAILED;
    default:
        return STEP_FAILED;
    }
}

static inline void leave_footprint(struct walk *walk, size_t *count, uint64_t address,
                                   uint64_t value) {
    walk->footprints[(*count)++ % MOST_FOOTPRINTS] = (struct footprint){address, value};
}

static void leave_first_footprints(struct cursor *cursor) {
    struct walk *walk = cursor->walk;
    const uint64_t *registers = walk->registers.value;
    const void *inputs[] = {&registers[REGISTER_SP], &registers[REGISTER_PC], &walk->stack.start,
                            &walk->stack.size, &walk->most_frames};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        leave_footprint(walk, &cursor->footprint_count, (uint64_t)inputs[i],
                        memory_word_at((uint64_t)inputs[i]));
    cursor->fp_slot = (uint64_t)&registers[REGISTER_FP];
}

/* In the order of the walk, so that it reads only what a walk would. */
bool unwinder_would_repeat(const struct unwinder *unwinder, const struct walk *walk) {
    if (walk->drops_seen != atomic_load_explicit(&unwinder->rules.drops, memory_order_acquire))
        return false;
    for (size_t i = 0; i < walk->footprint_count; i++)
        if (memory_word_at(walk->footprints[i].address) != walk->footprints[i].value)
            return false;
    return walk->footprint_count;
}

static inline bool note_step(struct known_step *known, struct unwinder *unwinder,
                             uint64_t address) {
    unwind_rule rule = rule_cache_find(&unwinder->rules, address);
    if (rule_kind(rule) != RULE_FROM_SP && rule_kind(rule) != RULE_FROM_FP)
        return false;
    *known = (struct known_step){address + 1, rule_cfa_offset(rule), rule_fp_below_cfa(rule),
                                 rule_kind(rule) == RULE_FROM_FP,
                                 !range_holds(unwinder->hidden, address)};
    return true;
}

static void forget_stale_steps(struct walk *walk, const struct rule_cache *rules) {
    uint64_t drops = atomic_load_explicit(&rules->drops, memory_order_acquire);
    if (__builtin_expect(walk->drops_seen != drops, 0))
        walk_forget_steps(walk);
    walk->drops_seen = drops;
}

/* The fast path: ordinary frames on the thread's own stack, whose rules are cached. A step is found
 * by the stack pointer alone, so the CPU need not wait for a return address to go on to the next.
 */
static __attribute__((noinline)) void follow_cached_rules(struct cursor *cursor) {
    struct walk *walk = cursor->walk;
    forget_stale_steps(walk, &cursor->unwinder->rules);
    uint64_t pc = cursor->address + 1, sp = cursor->sp, fp = cursor->fp;
    uint64_t bottom = cursor->memory.safe.start, top = bottom + cursor->memory.safe.size;
    uint64_t *frame = walk->frames + walk->frame_count, *end = walk->frames + walk->most_frames;
    uint64_t fp_slot = cursor->fp_slot;
    size_t steps = 0, footprints = cursor->footprint_count;
    if (sp < bottom)
        return;
    for (; frame < end; steps++) {
        struct known_step *known = &walk->known_steps[sp / sizeof *known % KNOWN_STEPS];
        if (__builtin_expect(known->pc != pc, 0) && !note_step(known, cursor->unwinder, pc - 1))
            break;
        uint64_t cfa = sp + known->cfa_offset;
        if (known->is_from_fp) {
            cfa = fp + known->cfa_offset;
            leave_footprint(walk, &footprints, fp_slot, fp);
        }
        if (cfa <= sp || cfa > top || cfa % sizeof cfa)
            break;
        if (known->fp_below_cfa) {
            if (cfa - known->fp_below_cfa < bottom)
                break;
            fp_slot = cfa - known->fp_below_cfa;
            fp = memory_word_at(fp_slot);
        }
        /* A branch, not a sum: where loads may not pass stores, they would wait for its result. */
        if (known->is_shown)
            *frame++ = pc - 1;
        pc = memory_word_at(cfa - RETURN_ADDRESS_BELOW_CFA);
        leave_footprint(walk, &footprints, cfa - RETURN_ADDRESS_BELOW_CFA, pc);
        sp = cfa;
    }
    cursor->fp_slot = fp_slot;
    cursor->footprint_count = footprints;
    walk->frame_count = frame - walk->frames;
    cursor->address = pc - 1;
    cursor->sp = sp;
    cursor->fp = fp;
    cursor->interrupted &= !steps;
    cursor->steps_since_anchor += steps;
}

void unwinder_walk(struct unwinder *unwinder, struct walk *walk) {
    struct cursor cursor = {
        .unwinder = unwinder, .walk = walk, .memory.probe = unwinder->hooks->is_readable};
    drop_anchor(&cursor, true);
    leave_first_footprints(&cursor);
    walk->frame_count = walk->footprint_count = 0;
    walk->left_handler = false;
    enum step result = STEP_DONE;
    for (int hidden_count = 0; result == STEP_DONE && hidden_count < MOST_HIDDEN_FRAMES;) {
        follow_cached_rules(&cursor);
        if (cursor.address + 1 == 0) { /* A return address of 0. */
            result = STEP_AT_ROOT;
            break;
        }
        if (walk->frame_count == walk->most_frames || cursor.address >> USER_ADDRESS_BITS)
            break;
        unwind_rule rule = rule_cache_find(&unwinder->rules, cursor.address);
        if (rule == RULE_UNKNOWN)
            rule = learn_rule(&cursor);
        /* Nothing called the signal trampoline: the byte before it is another function's. */
        uint64_t shown = cursor.address + (rule == RULE_SIGNAL && !cursor.interrupted);
        if (range_holds(unwinder->hidden, shown))
            hidden_count++;
        else
            walk->frames[walk->frame_count++] = shown;
        walk->left_handler |= rule == RULE_SIGNAL;
        if (rule != RULE_ROOT)
            cursor.footprint_count = MOST_FOOTPRINTS + 1;
        result = step(&cursor, rule);
    }
    walk->reached_root = result == STEP_AT_ROOT;
    if (walk->reached_root && cursor.footprint_count <= MOST_FOOTPRINTS)
        walk->footprint_count = cursor.footprint_count;
}

bool unwinder_has_data_for(struct unwinder *unwinder, uint64_t address) {
    struct cursor cursor = {.unwinder = unwinder,
                            .memory.probe = unwinder->hooks->is_readable,
                            .address = address,
                            .interrupted = true,
                            .wants_only_data = true};
    unwind_rule rule = learn_rule(&cursor);
    return rule != RULE_UNKNOWN && rule != RULE_NO_DATA;
}

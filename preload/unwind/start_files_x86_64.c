#include "preload/unwind/start_files.h"

enum { MOST_INSTRUCTIONS = 16, LONGEST_FORM = 8 };

/* A branch is taken, since either way leads to the same frame and that one is the shorter. */
enum effect { NONE, SHORT_JUMP, JUMP, CALL, GROW_FRAME, SHRINK_FRAME, POP_FP, RETURN };

static const struct form {
    char start[5];
    uint8_t size, effect;
} forms[] = {
    {"\xc3", 1, RETURN},
    {"\x5d", 1, POP_FP},
    {"\x48\x83\xec\x08", 4, GROW_FRAME},
    {"\x48\x83\xc4\x08", 4, SHRINK_FRAME},
    {"\x74", 2, SHORT_JUMP}, /* je */
    {"\x75", 2, SHORT_JUMP}, /* jne */
    {"\xeb", 2, SHORT_JUMP},
    {"\xe9", 5, JUMP},
    {"\xe8", 5, CALL},
    {"\xff\xd0", 2, CALL},
    {"\x48\x89\xe5", 3, NONE}, /* mov %rsp, %rbp, which the pop undoes */

    /* Variables */
    {"\x80\x3d", 7, NONE},     /* cmpb */
    {"\x48\x83\x3d", 8, NONE}, /* cmpq */
    {"\xc6\x05", 7, NONE},     /* movb */
    {"\x48\x8b\x05", 7, NONE}, /* mov to %rax */
    {"\x48\x8b\x3d", 7, NONE}, /* mov to %rdi */
    {"\x48\x8d\x05", 7, NONE}, /* lea to %rax */
    {"\x48\x8d\x35", 7, NONE}, /* lea to %rsi */
    {"\x48\x8d\x3d", 7, NONE}, /* lea to %rdi */

    /* Sums in %rax, %rsi and %rdi */
    {"\xb8", 5, NONE},
    {"\xbe", 5, NONE},
    {"\x48\x3d", 6, NONE},
    {"\x48\x01\xc6", 3, NONE},
    {"\x48\x29\xfe", 3, NONE},
    {"\x48\x39\xf8", 3, NONE},
    {"\x48\x81\xee", 7, NONE},
    {"\x48\x85\xc0", 3, NONE},
    {"\x48\x89\xf0", 3, NONE},
    {"\x48\xc7\xc0", 7, NONE},
    {"\x48\xc1\xee", 4, NONE},
    {"\x48\xc1\xf8", 4, NONE},
    {"\x48\xd1\xfe", 3, NONE},
};

static const struct form *form_at(uint64_t instruction, struct memory_reader *memory) {
    if (!memory_is_readable(memory, instruction, LONGEST_FORM))
        return NULL;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (!memcmp((const void *)instruction, forms[i].start, strlen(forms[i].start)))
            return &forms[i];
    return NULL;
}

unwind_rule start_files_rule(uint64_t instruction, bool follows_call,
                             struct memory_reader *memory) {
    int64_t popped = 0, fp_at = -1;
    for (int count = 0; count < MOST_INSTRUCTIONS; count++) {
        const struct form *form = form_at(instruction, memory);
        if (!form)
            break;
        uint64_t operand = memory_word_at(instruction) >> 8;
        instruction += form->size;
        switch (form->effect) {
        case SHORT_JUMP:
            instruction += (int8_t)operand;
            break;
        case JUMP:
            instruction += (int32_t)operand;
            break;
        case CALL:
            follows_call = true;
            break;
        case GROW_FRAME:
            popped -= 8;
            break;
        case POP_FP:
            fp_at = popped;
            popped += 8;
            break;
        case SHRINK_FRAME:
            popped += 8;
            break;
        case RETURN:
            /* A caller has a frame. Without one, this is past a call that never returns. */
            if (popped < 0 || fp_at >= popped || (follows_call && !popped))
                return RULE_NO_DATA;
            popped += RETURN_ADDRESS_BELOW_CFA;
            return rule_make(RULE_FROM_SP, popped, fp_at < 0 ? 0 : popped - fp_at);
        default:
            break;
        }
    }
    return RULE_NO_DATA;
}

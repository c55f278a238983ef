#include "preload/unwind/dwarf_stepper.h"

#include <dlfcn.h>

/* To learn a rule, libunwind steps once with a marker in each register, far from every real address
 * and from one another. Memory near a marker reads as its own address with LOADED set. The rule can
 * then be read off the caller's registers. */
#define MARKER(number) ((UINT64_C(0x40) + (number)) << 56 | UINT64_C(1) << 40)
#define LOADED (UINT64_C(1) << 52)
#define IS_MARKED(address) ((address) >> 62 == 1)

struct attempt {
    const struct dwarf_stepper *stepper;
    const struct registers *registers;
    struct memory_reader *memory;
    struct address_range module;
    bool uses_markers, lacks_data;
};

/* The one form of .eh_frame_hdr that linkers write: version 1, a table of 32-bit offsets. */
struct eh_frame_header {
    uint8_t version_and_encodings[4];
    int32_t eh_frame_offset;
    uint32_t entry_count;
};

static int search_module(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                         int needs_rules, struct attempt *attempt) {
    struct dl_find_object module;
    if (_dl_find_object((void *)address, &module) || !module.dlfo_eh_frame)
        return -UNW_ENOINFO;
    const struct eh_frame_header *header = module.dlfo_eh_frame;
    if (memcmp(header->version_and_encodings, "\x01\x1b\x03\x3b", 4) != 0)
        return -UNW_ENOINFO;
    uint64_t start = (uint64_t)module.dlfo_map_start, end = (uint64_t)module.dlfo_map_end;
    attempt->module = (struct address_range){start, end - start};
    unw_dyn_info_t table = {
        .start_ip = start,
        .end_ip = end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (unw_word_t)header,
                  .table_data = (unw_word_t)(header + 1),
                  .table_len = header->entry_count},
    };
    /* Asked for the rules of an address between two functions, libunwind leaks them. */
    int result = attempt->stepper->search_table(space, address, &table, info, 0, attempt);
    if (result < 0 || !needs_rules)
        return result;
    return attempt->stepper->search_table(space, address, &table, info, 1, attempt);
}

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int needs_rules, void *argument) {
    struct attempt *attempt = argument;
    attempt->lacks_data = search_module(space, address, info, needs_rules, attempt) < 0;
    /* UNW_ENOINFO would set libunwind guessing. */
    return attempt->lacks_data ? -UNW_EINVAL : 0;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                      void *argument) {
    (void)space;
    struct attempt *attempt = argument;
    if (writes)
        return -UNW_EINVAL;
    if (range_holds(attempt->module, address))
        memcpy(value, (const void *)address, sizeof *value);
    else if (attempt->uses_markers && IS_MARKED(address))
        *value = address & LOADED ? 0 : address | LOADED;
    else if (!memory_read_word(attempt->memory, address, value))
        return -UNW_EINVAL;
    return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
                      void *argument) {
    (void)space;
    const struct registers *registers = ((struct attempt *)argument)->registers;
    if (writes || number < 0 || number >= REGISTER_COUNT || !(registers->known >> number & 1))
        return -UNW_EBADREG;
    *value = registers->value[number];
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument) {
    (void)space, (void)info, (void)argument;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *argument) {
    (void)space, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

bool dwarf_stepper_load(struct dwarf_stepper *stepper) {
    /* In the global scope its _Unwind_* functions would take over exceptions and cancellation. */
    void *library = dlopen(CPU_LIBUNWIND_FILE, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    __typeof__(unw_create_addr_space) *create_space =
        dlsym(library, CPU_LIBUNWIND_PREFIX "create_addr_space");
    __typeof__(unw_set_caching_policy) *set_caching =
        dlsym(library, CPU_LIBUNWIND_PREFIX "set_caching_policy");
    stepper->init_remote = dlsym(library, CPU_LIBUNWIND_PREFIX "init_remote");
    stepper->step = dlsym(library, CPU_LIBUNWIND_PREFIX "step");
    stepper->get_reg = dlsym(library, CPU_LIBUNWIND_PREFIX "get_reg");
    stepper->search_table = dlsym(library, CPU_LIBUNWIND_PREFIX "dwarf_search_unwind_table");
    if (!create_space || !set_caching || !stepper->init_remote || !stepper->step ||
        !stepper->get_reg || !stepper->search_table)
        return false;

    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    stepper->space = create_space(&accessors, 0);
    return stepper->space && set_caching(stepper->space, UNW_CACHE_NONE) == 0;
}

static bool step_once(struct attempt *attempt, struct registers *caller) {
    const struct dwarf_stepper *stepper = attempt->stepper;
    unw_cursor_t cursor;
    if (stepper->init_remote(&cursor, stepper->space, attempt) < 0)
        return false;
    int result = stepper->step(&cursor);
    if (result < 0)
        return false;
    *caller = (struct registers){0};
    for (int number = 0; number < REGISTER_COUNT && result > 0; number++)
        if (REGISTERS_KEPT_BY_CALLS >> number & 1 &&
            stepper->get_reg(&cursor, number, &caller->value[number]) == 0)
            caller->known |= 1u << number;
    return true;
}

static unwind_rule read_rule(const struct registers *caller) {
    uint64_t cfa = caller->value[REGISTER_SP], fp = caller->value[REGISTER_FP];
    if (!caller->known)
        return RULE_ROOT;
    if (caller->value[REGISTER_PC] != ((cfa - RETURN_ADDRESS_BELOW_CFA) | LOADED))
        return RULE_COMPLEX;
    uint64_t fp_below_cfa = fp == MARKER(REGISTER_FP) ? 0 : cfa - (fp ^ LOADED);
    unwind_rule rule = rule_make(RULE_FROM_SP, cfa - MARKER(REGISTER_SP), fp_below_cfa);
    return rule != RULE_COMPLEX ? rule
                                : rule_make(RULE_FROM_FP, cfa - MARKER(REGISTER_FP), fp_below_cfa);
}

unwind_rule dwarf_stepper_learn(const struct dwarf_stepper *stepper, uint64_t address,
                                struct memory_reader *memory) {
    struct registers markers = {.known = (1u << REGISTER_COUNT) - 1}, caller;
    for (int number = 0; number < REGISTER_COUNT; number++)
        markers.value[number] = MARKER(number);
    markers.value[REGISTER_PC] = address;
    struct attempt attempt = {
        .stepper = stepper, .registers = &markers, .memory = memory, .uses_markers = true};
    if (step_once(&attempt, &caller))
        return read_rule(&caller);
    return attempt.lacks_data ? RULE_NO_DATA : RULE_COMPLEX;
}

bool dwarf_stepper_step(const struct dwarf_stepper *stepper, struct registers *registers,
                        struct memory_reader *memory) {
    struct attempt attempt = {.stepper = stepper, .registers = registers, .memory = memory};
    struct registers caller;
    if (!step_once(&attempt, &caller))
        return false;
    *registers = caller;
    return true;
}

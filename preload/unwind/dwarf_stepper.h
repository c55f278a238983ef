/* Asks libunwind what the DWARF unwind data says about one frame.
 *
 * libunwind's own way of finding that data takes the loader's lock, so it is given accessors that
 * use _dl_find_object. After dwarf_stepper_load nothing here allocates, so it may run in a signal
 * handler; but one thread at a time, with signals blocked, and with some 16 KiB of stack. */
#pragma once

#include "preload/unwind/memory.h"
#include "preload/unwind/rule_cache.h"

#include <libunwind.h>

struct dwarf_stepper {
    unw_addr_space_t space;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
};

/* Start-up only: calls dlopen and malloc. libunwind tries to open a pipe meanwhile, which the
 * caller should make fail. */
bool dwarf_stepper_load(struct dwarf_stepper *stepper);

/* Never RULE_UNKNOWN or RULE_SIGNAL. */
unwind_rule dwarf_stepper_learn(const struct dwarf_stepper *stepper, uint64_t address,
                                struct memory_reader *memory);

/* Turns a frame's registers into its caller's; the program counter becomes 0 at the root.
 * False, with nothing changed, if that needs a register that is not known. */
bool dwarf_stepper_step(const struct dwarf_stepper *stepper, struct registers *registers,
                        struct memory_reader *memory);

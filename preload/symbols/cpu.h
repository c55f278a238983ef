/* All that naming code needs to know about the CPU. */
#pragma once

#include "preload/symbols/cursor.h"

#include <stdbool.h>
#include <stdint.h>

bool cpu_is_own_machine(unsigned elf_machine);

enum slot_content { SLOT_OTHER, SLOT_SYMBOL, SLOT_RESOLVER_RESULT };

/* What a relocation of this type puts into a slot of the global offset table. */
enum slot_content cpu_slot_content(unsigned relocation_type);

/* Whether the slot is one that only a PLT stub uses. */
bool cpu_is_plt_relocation(unsigned relocation_type);

struct plt_stub {
    enum { STUB_UNKNOWN, STUB_JUMPS_THROUGH_SLOT, STUB_BINDS_RELOCATION } kind;
    uint64_t operand; /* The slot's address, or an index into .rela.plt. */
    unsigned size;    /* Never 0. */
};

/* In each of these, `code` starts at `address`. */

struct plt_stub cpu_decode_plt_stub(struct cursor code, uint64_t address);

/* Whether all that `code` does is jump to `*target`. */
bool cpu_decode_lone_jump(struct cursor code, uint64_t address, uint64_t *target);

/* Whether the first bytes of `code`, if they are an instruction, call or jump far to `target`. */
bool cpu_may_branch_to(struct cursor code, uint64_t address, uint64_t target);

/* Whether anything in `code` may use the slot's content other than to call it or test it for 0. */
bool cpu_may_load_slot(struct cursor code, uint64_t address, uint64_t slot_address);

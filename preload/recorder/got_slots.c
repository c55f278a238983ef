#include "preload/recorder/got_slots.h"

#include "preload/recorder/cpu_stubs.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/modules.h"
#include "preload/recorder/seccomp_filters.h"
#include "preload/recorder/spans.h"
#include "preload/recorder/stacks.h"
#include "preload/recorder/thread.h"
#include "preload/recorder/watched_functions.h"
#include "preload/unwind/cpu.h"

#include <errno.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/mman.h>

/* A stub keeps its target for ever, because a thread may be on its way into it. */
static struct stub {
    _Atomic uint64_t target;
    atomic_bool begins_frame;
    /* The target is the loader's lazy binding, which ends by overwriting the slot. */
    atomic_bool is_unbound, is_binding;
} stubs[STUB_COUNT];

static _Atomic uint32_t followed_version;
static atomic_bool awaits_binding;

/* These are under modules_hold. */
static struct got_slot taken[MOST_GOT_SLOTS], wanted[MOST_GOT_SLOTS];
static size_t taken_count;

uint64_t got_slots_pass(unsigned stub_number, const void *caller) {
    struct stub *stub = &stubs[stub_number];
    /* A program without PIE that takes a function's address sends every module through its slot. */
    bool is_hosts_call = !stacks_is_own_code(caller);
    if (is_hosts_call)
        watched_functions_poll();
    if (UNLIKELY(stub->is_unbound)) {
        stub->is_binding = true;
        awaits_binding = true;
        watched_functions_seen = FUNCTIONS_NEVER_SEEN;
    }
    if (is_hosts_call && stub->begins_frame && !this_thread.in_libprof && !this_thread.in_libunwind)
        spans_begin_frame();
    return stub->target;
}

static uint64_t dynamic_value(const struct link_map *link, int64_t tag) {
    const Elf64_Dyn *entry = link->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader adds the bias only where the dynamic section is writable. */
static uint64_t dynamic_address(const struct link_map *link, int64_t tag) {
    uint64_t address = dynamic_value(link, tag);
    return address < link->l_addr ? address + link->l_addr : address;
}

static bool table_has(const struct link_map *link, int64_t tag, int64_t size_tag,
                      uint64_t relocation_address) {
    uint64_t offset = relocation_address - dynamic_address(link, tag);
    return offset < dynamic_value(link, size_tag) && offset % sizeof(Elf64_Rela) == 0;
}

struct import {
    struct address_range module;
    uint64_t own_definition; /* Of a library that calls its own function through a slot. */
};

/* The plan is in shared memory, and its library may have been unloaded since. */
static bool find_import(const struct got_slot *slot, struct import *import) {
    struct dl_find_object module;
    if (_dl_find_object((void *)slot->address, &module))
        return false;
    const struct link_map *link = module.dlfo_link_map;
    if (!link->l_ld || (!table_has(link, DT_JMPREL, DT_PLTRELSZ, slot->relocation_address) &&
                        !table_has(link, DT_RELA, DT_RELASZ, slot->relocation_address)))
        return false;
    const Elf64_Rela *relocation = (const Elf64_Rela *)slot->relocation_address;
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_address(link, DT_SYMTAB);
    if (!symbols || relocation->r_info != slot->relocation_info ||
        link->l_addr + relocation->r_offset != slot->address ||
        !relocation_fills_got_slot(ELF64_R_TYPE(relocation->r_info)))
        return false;
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
    uint64_t start = (uint64_t)module.dlfo_map_start;
    *import = (struct import){{start, (uint64_t)module.dlfo_map_end - start},
                              link->l_addr + symbol->st_value};
    return ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT;
}

/* Has the kernel add 0 to the word. Returns minus the error number if it cannot. */
static long try_writing(uint64_t address) {
    return kernel_call(SYS_futex, address, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
                       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
}

/* False if that is not allowed. A value that the loader has stored meanwhile stays. */
static bool replace(uint64_t address, uint64_t expected, uint64_t value) {
    const long protect_again[6] = {address / PAGE_BYTES * PAGE_BYTES, PAGE_BYTES, PROT_READ};
    long result = try_writing(address);
    bool is_read_only = result == -EFAULT;
    if (is_read_only && seccomp_filters_allow(SYS_mprotect, protect_again))
        result = kernel_call(SYS_mprotect, protect_again[0], PAGE_BYTES, PROT_READ | PROT_WRITE);
    if (result < 0)
        return false;
    atomic_compare_exchange_strong((_Atomic uint64_t *)address, &expected, value);
    if (is_read_only)
        kernel_call_with(SYS_mprotect, protect_again);
    return true;
}

static uint64_t content_of(const struct got_slot *slot) {
    return *(_Atomic uint64_t *)slot->address;
}

static struct stub *stub_at(uint64_t address) {
    uint64_t offset = address - (uint64_t)cpu_stubs;
    return offset < sizeof cpu_stubs ? &stubs[offset / STUB_BYTES] : NULL;
}

static struct stub *stub_for(uint64_t target) {
    for (struct stub *stub = stubs; stub < stubs + STUB_COUNT; stub++) {
        if (!stub->target)
            stub->target = target;
        if (stub->target == target)
            return stub;
    }
    return NULL;
}

/* False if it cannot be done. */
static bool take(const struct got_slot *slot, bool is_used[STUB_COUNT]) {
    struct import import;
    if (!find_import(slot, &import))
        return true;
    for (uint64_t target; (target = content_of(slot));) { /* 0 is a missing weak function. */
        struct stub *stub = stub_at(target);
        if (stub) {
            is_used[stub - stubs] = true;
            if (stub->is_binding)
                awaits_binding = true;
            break;
        }
        if (!(stub = stub_for(target)))
            return false;
        stub->is_unbound = range_holds(import.module, target) && target != import.own_definition;
        stub->is_binding = false;
        stub->begins_frame = true;
        if (!replace(slot->address, target, (uint64_t)cpu_stubs[stub - stubs]))
            return false;
    }
    return true;
}

/* Where that is no longer allowed, the stub stays and does nothing. */
static void give_back(const struct got_slot *slot) {
    struct import import;
    uint64_t content = find_import(slot, &import) ? content_of(slot) : 0;
    const struct stub *stub = stub_at(content);
    if (stub)
        replace(slot->address, content, stub->target);
}

static bool is_among(const struct got_slot *slot, const struct got_slot *slots, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slots[i].address == slot->address)
            return true;
    return false;
}

static void report_refusal(void) {
    struct event event = thread_event(0, 0);
    if (emit(RECORD_SLOTS_REFUSED, &event, sizeof event, 0))
        membership_ring_doorbell();
}

bool got_slots_are_behind(const struct function_plan *plan) {
    uint32_t version = plan->version;
    return (version && version != followed_version) || awaits_binding;
}

void got_slots_follow(const struct function_plan *plan) {
    if (!got_slots_are_behind(plan) || !modules_hold())
        return;
    awaits_binding = false;
    uint32_t version = plan->version;
    size_t count = taken_count; /* A forked child goes on with its parent's until it has a plan. */
    if (version) {
        count = plan->slot_count;
        count = count < MOST_GOT_SLOTS ? count : MOST_GOT_SLOTS;
        memcpy(wanted, plan->slots, count * sizeof *wanted);
    }
    for (size_t i = 0; i < taken_count; i++)
        if (!is_among(&taken[i], wanted, count))
            give_back(&taken[i]);
    memcpy(taken, wanted, count * sizeof *taken);
    taken_count = count;

    if (count)
        cpu_stubs_prepare();
    bool is_used[STUB_COUNT] = {0}, has_all = true;
    for (size_t i = 0; i < count; i++)
        has_all &= take(&taken[i], is_used);
    for (size_t i = 0; i < STUB_COUNT && stubs[i].target; i++)
        stubs[i].begins_frame = is_used[i];
    if (!has_all)
        report_refusal();
    followed_version = version;
    modules_release();
}

/* Registers to stack, without frame pointers.
 *
 * unwinder_walk may be called anywhere, signal handlers included, by any number of threads. It
 * needs a few hundred bytes of the caller's stack and never waits long: where a rule is not cached
 * and another thread keeps libunwind busy, the stack is cut short. */
#pragma once

#include "preload/unwind/dwarf_stepper.h"

#include <dlfcn.h>

/* What the unwinder needs from the process that it runs in. All must be signal-safe. */
struct unwinder_hooks {
    bool (*is_readable)(uint64_t address);
    /* Called before a rule of this module is cached. False: do not cache it. */
    bool (*found_module)(const struct dl_find_object *module);
    /* Around every use of libunwind, which must run with signals blocked. */
    bool (*enter_libunwind)(uint64_t *saved);
    void (*leave_libunwind)(const uint64_t *saved);
    void (*yield)(void);
};

enum unwinder_mode {
    UNWIND_TO_CALLER, /* libunwind is still to come: go no further than the first shown frame. */
    UNWIND_BY_FRAME_POINTER,
    UNWIND_BY_DWARF, /* `stepper` is loaded. */
};

/* Zeroed memory with `hooks` and `hidden` set is ready for use. */
struct unwinder {
    const struct unwinder_hooks *hooks;
    struct address_range hidden; /* Code that has frame pointers, and whose frames are left out. */
    _Atomic enum unwinder_mode mode;
    struct dwarf_stepper stepper;
    atomic_bool stepper_taken;
    struct rule_cache rules;
    _Alignas(16) char stepper_stack[32768];
};

/* A rule, unpacked, that an earlier walk used at about the same stack pointer. */
struct known_step {
    uint64_t pc; /* The code address plus 1. */
    uint32_t cfa_offset;
    uint16_t fp_below_cfa;
    bool is_from_fp, is_shown;
};

/* A word of memory that a walk's outcome depended on. */
struct footprint {
    uint64_t address, value;
};

enum { KNOWN_STEPS = 512, MOST_FOOTPRINTS = 256 };

/* Starts zeroed. The next walk of a similar stack is faster if it uses the same one. */
struct walk {
    /* In. The registers are used up. */
    struct registers registers;
    struct address_range stack; /* The thread's own stack, as far as it is known. */
    uint64_t *frames;
    size_t most_frames;

    /* Out. Frames are leaf first; return addresses have 1 subtracted. */
    size_t frame_count;
    bool reached_root, left_handler; /* The latter: it went through a signal's frame. */

    struct registers scratch;
    uint64_t drops_seen;
    size_t footprint_count; /* 0 if the last walk cannot be retraced by them. */
    struct footprint footprints[MOST_FOOTPRINTS];
    struct known_step known_steps[KNOWN_STEPS];
};

static inline void walk_forget_steps(struct walk *walk) {
    walk->footprint_count = 0;
    memset(walk->known_steps, 0, sizeof walk->known_steps);
}

void unwinder_walk(struct unwinder *unwinder, struct walk *walk);

/* True if unwinder_walk would give just what it last gave for this `walk`, as it does in a loop.
 * Much cheaper than walking. May be false even so. */
bool unwinder_would_repeat(const struct unwinder *unwinder, const struct walk *walk);

/* False also where that cannot be found out just now. */
bool unwinder_has_data_for(struct unwinder *unwinder, uint64_t address);

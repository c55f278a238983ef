/* How one process is to see calls of the functions that `frame` and `scope` name. The collector
 * writes it, and a host may read it half written. Types only: usable anywhere. */
#pragma once

#include "preload/channel/records.h"

#include <stdatomic.h>

enum {
    MOST_GOT_SLOTS = 256,
    FUNCTION_ID_STEP = 32,    /* Ids that are in use together differ in the remainder by this. */
    BREAKPOINT_SIGNAL_FD = 0, /* The si_fd that tells a breakpoint's signal from a sample's. */
};

/* The most that breakpoints may cost. Scopes have stacks to fall back on, and frames nothing. */
enum { SCOPE_OVERHEAD_PERCENT = 2, FRAME_OVERHEAD_PERCENT = 10 };

/* Every thread has a breakpoint here. */
struct entry_point {
    _Atomic uint64_t address;
    _Atomic uint32_t function; /* Its id; never 0. */
    _Atomic uint32_t begins_frame;
    char scope_name[SPAN_TEXT_SIZE];
};

/* A call through it begins a frame. The host looks for the same in its own tables. */
struct got_slot {
    uint64_t address;
    uint64_t relocation_address, relocation_info;
};

struct function_plan {
    _Atomic uint32_t version; /* 0 until there is a plan. Changes last. */
    _Atomic uint32_t names_any_function;
    _Atomic uint32_t entry_count, slot_count;
    struct entry_point entries[MOST_BREAKPOINTS];
    struct got_slot slots[MOST_GOT_SLOTS];
};

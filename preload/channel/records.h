/* What a host writes into its ring. Types and arithmetic only: usable anywhere. */
#pragma once

#include <stdint.h>

enum record_type {
    RECORD_CPU = 1,        /* sample_record */
    RECORD_ALLOCATION,     /* sample_record; the address is the block's */
    RECORD_FREE,           /* event */
    RECORD_UNFREE,         /* event: this thread's last free was a realloc, and it failed */
    RECORD_WAIT_BEGIN,     /* wait_record; the address is the lock's, as in the next three */
    RECORD_WAIT_END,       /* wait_record */
    RECORD_LET_GO,         /* event, written while the lock is still held, so that it is in order */
    RECORD_HOLDER,         /* sample_record: the stack of this thread's last RECORD_LET_GO */
    RECORD_MODULE,         /* module_record; comes before any stack that passes through it */
    RECORD_UNLOAD,         /* event; the address is the module's identity */
    RECORD_FORK,           /* fork_record */
    RECORD_PERF_WANTED,    /* perf_record */
    RECORD_BLOCK,          /* sample_record, at the end of a wait; the address is what it was for */
    RECORD_THREAD_CREATED, /* sample_record, from the creator */
    RECORD_THREAD_START,   /* thread_record */
    RECORD_THREAD_END,     /* thread_record */
    RECORD_STACK_NOW,      /* sample_record, in answer to controls.wants_stacks */
    RECORD_SCOPE_SAVE,     /* span_record: the scope that is about to begin wants its own files */
    RECORD_SCOPE_BEGIN,    /* span_record; the address is the scope's id, as in the next two */
    RECORD_SCOPE_END,      /* event */
    RECORD_SCOPE_LABEL, /* span_record; the text is a key and a value, which is "" to remove it */
    RECORD_FRAME,       /* span_record; the address is the number of the frame that begins */
    RECORD_BREAKPOINTS_WANTED, /* breakpoints_record */
    RECORD_CALLED_TOO_OFTEN,   /* event; the address is the function's id in the function_plan */
    RECORD_SLOTS_REFUSED,      /* event: some of the plan's GOT slots cannot be written */
    RECORD_TYPE_END,
};

enum event_flag {
    EVENT_TRUNCATED = 1, /* The stack does not reach its root. */
    EVENT_UNTRACKED = 2, /* The block's free will not be reported. */
    EVENT_MOVING = 4,    /* The free is a realloc's, so RECORD_UNFREE may follow. */
    EVENT_GAVE_UP = 8,   /* The wait ended without the lock, or the scope unseen. */
    EVENT_FROM_PERF = 16,
    EVENT_PROVISIONAL = 32, /* The scope ends here unless it is told otherwise later. */
    EVENT_CONFIRMING = 64,  /* The scope has ended where that was last said. */
    EVENT_SAME_STACK = 128, /* No frames follow: they are those of the last sample in its lane. */
};

enum wait_kind {
    WAIT_NONE,
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_BARRIER,
    WAIT_JOIN,
    WAIT_KIND_COUNT,
};

/* Fields of the flags. The first is a RECORD_BLOCK's. Every sample has a lane, in which only one
 * thread writes at a time; lane 0 is none. A lane numbers its stacks, so that a repeat of one that
 * never arrived is not taken for a repeat of the one before. */
enum { EVENT_WAIT_KIND_SHIFT = 8, EVENT_LANE_SHIFT = 16, EVENT_STACK_NUMBER_SHIFT = 22 };
enum { LANE_COUNT = 1 << (EVENT_STACK_NUMBER_SHIFT - EVENT_LANE_SHIFT) };

/* Every record begins with this. */
struct event {
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    uint64_t address;
    uint32_t tid;
    uint32_t flags;
};

enum { THREAD_NAME_SIZE = 16 };

struct sample_record {
    struct event event;
    char thread_name[THREAD_NAME_SIZE];
    uint64_t amount;       /* Nanoseconds, or the block's size. */
    uint64_t rate;         /* At which the block or the wait was sampled. */
    uint64_t scope, frame; /* That the thread is in; 0 for none. */
    uint64_t frames[];     /* Leaf first; return addresses already have 1 subtracted. */
};

struct wait_record {
    struct event event;
    uint64_t began_ns;
    uint64_t weight; /* How many waits this one stands for. */
};

struct thread_record {
    struct event event; /* The address is the number of its cell, from 1; 0 if it has none. */
    char thread_name[THREAD_NAME_SIZE];
    uint64_t cpu_ns; /* Its clock at its end; 0 if that was not read. */
};

enum { SPAN_TEXT_SIZE = 128 }; /* Of a name, a key or a value, with its NUL. */

/* A scope whose name begins with the mark is a request. */
enum { REQUEST_MARK = 1, REQUEST_NAME_SIZE = SPAN_TEXT_SIZE - 1 };

struct span_record {
    struct event event;
    char thread_name[THREAD_NAME_SIZE];
    uint64_t parent, frame; /* That a scope begins in. */
    char text[];
};

enum { MOST_CODE_SEGMENTS = 4, BUILD_ID_FIELD_SIZE = 136 };
enum module_role { MODULE_LIBRARY, MODULE_PROGRAM, MODULE_VDSO, MODULE_PROFILER };

struct code_segment {
    uint64_t start, limit, file_offset; /* Whole pages, as in /proc/PID/maps. */
};

struct module_record {
    struct event event; /* The address is an identity that RECORD_UNLOAD repeats. */
    uint64_t load_bias, start, end;
    uint32_t role, segment_count;
    struct code_segment segments[MOST_CODE_SEGMENTS];
    char build_id[BUILD_ID_FIELD_SIZE];
    char path[];
};

struct fork_record {
    struct event event;
    uint32_t slot, claim;
};

struct perf_record {
    struct event event;
    uint32_t signal;
    uint16_t has_timer; /* If not, perf events are this thread's only source of samples. */
    uint16_t is_fast;
};

enum { MOST_BREAKPOINTS = 4 }; /* Of one thread. */

struct breakpoints_record {
    struct event event;                          /* The address is the thread's sampling signal. */
    uint64_t return_addresses[MOST_BREAKPOINTS]; /* The most needed first; 0 for none. */
};

/* How many allocations a sampled one of this size stands for: 1 / (1 - exp(-size / rate)). */
double allocation_weight(uint64_t size, uint64_t heap_rate);

/* The period that a perf event is given, and that its samples stand for, in place of `period_ns`.
 * A sample that falls in the kernel's tick is dropped. At a round rate so would be the one at each
 * later tick, so the period is a little off. */
int64_t perf_period_ns(int64_t period_ns);

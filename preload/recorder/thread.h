/* Who the calling thread is. May be used anywhere, signal handlers included. */
#pragma once

#include "preload/channel/records.h"
#include "preload/recorder/host_code.h"
#include "preload/unwind/memory.h"

struct thread {
    bool in_libprof;   /* What it allocates is libprof's, not the host's. */
    bool in_libunwind; /* The hooks are being called by libunwind, on libprof's behalf. */
    struct address_range stack;

    uint32_t tid, names_version;
    char name[THREAD_NAME_SIZE];
    uint64_t random_state;
};

extern INTERNAL THREAD_LOCAL struct thread this_thread;

/* The start of a record from this thread, now. */
struct event thread_event(uint64_t address, uint32_t flags);

uint32_t thread_id(void);
const char *thread_name(void);
uint64_t thread_random(void);

/* Call after any thread has been renamed. */
void thread_names_changed(void);

void thread_forget_parent(void);

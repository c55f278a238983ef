/* How the collector has a host call its allocator. Types only: usable anywhere. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum allocator_kind {
    ALLOCATOR_NOT_KNOWN_YET, /* Until main runs. */
    ALLOCATOR_GLIBC,
    ALLOCATOR_JEMALLOC,
    ALLOCATOR_OTHER, /* It is never called. */
};

struct allocator_identity {
    _Atomic uint64_t malloc_address;
    _Atomic uint32_t kind; /* Stored last. */
};

enum errand_kind { ERRAND_PURGE, ERRAND_MEASURE, ERRAND_KIND_COUNT };

enum errand_outcome { ERRAND_DONE, ERRAND_FORBIDDEN, ERRAND_UNSAFE, ERRAND_FAILED };

enum figure {
    /* Of ERRAND_MEASURE, in bytes. */
    FIGURE_ALLOCATED,
    FIGURE_FREE,
    FIGURE_ACTIVE,
    FIGURE_METADATA,
    FIGURE_RESIDENT,
    FIGURE_MAPPED,
    FIGURE_RETAINED,
    /* Of ERRAND_PURGE. The first two are the process's resident bytes that no file backs. */
    FIGURE_ANONYMOUS_BEFORE,
    FIGURE_ANONYMOUS_AFTER,
    FIGURE_PAUSE_NS,
    FIGURE_COUNT,
};

enum { FIGURE_UNKNOWN = -1 };

struct errand {
    _Atomic uint64_t asked;    /* A ticket. They only rise, so one run serves all before it. */
    _Atomic uint64_t answered; /* The ticket that the rest is for. Stored last. */
    _Atomic uint32_t outcome;
    _Atomic int64_t figures[FIGURE_COUNT];
};

struct mailbox {
    _Atomic uint32_t has_mail; /* Set after `asked`; cleared by the thread that looks. */
    _Atomic uint32_t is_taken; /* By one of the host's threads. Here, no fork inherits it. */
    struct errand errands[ERRAND_KIND_COUNT];
};

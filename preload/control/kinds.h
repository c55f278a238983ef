/* The table of profile kinds.
 * Allocates nothing; may be called anywhere but in a signal handler, a host's start-up included. */
#pragma once

#include "preload/control/problem.h"

/* What a host records. Several kinds can be views of one source. */
enum source {
    SOURCE_CPU,
    SOURCE_WALL,
    SOURCE_HEAP,
    SOURCE_PEAK,
    SOURCE_MUTEX,
    SOURCE_BLOCK,
    SOURCE_THREADCREATE,
    SOURCE_THREADS,
    SOURCE_SPANS,
    SOURCE_TRACE,
    SOURCE_COUNT,
};

enum kind {
    KIND_CPU,
    KIND_WALL,
    KIND_HEAP,
    KIND_ALLOCS,
    KIND_PEAK,
    KIND_MUTEX,
    KIND_BLOCK,
    KIND_THREADCREATE,
    KIND_THREADS,
    KIND_SPANS,
    KIND_TRACE,
    KIND_COUNT,
};

typedef unsigned kind_set;   /* Bit k stands for enum kind k. */
typedef unsigned source_set; /* Bit s stands for enum source s. */

enum { MOST_SAMPLE_TYPES = 4, KINDS_TEXT_SIZE = 128 };

struct sample_type {
    const char *name, *unit;
};

struct kind_info {
    const char *name, *alias;
    enum source source;
    source_set made_from;  /* The other sources that must be recorded for it. */
    bool counts_from_load; /* Has totals outside any window. */
    bool is_instant;       /* Shows one moment, so it needs no window either. */
    bool in_all;
    const char *own_extension; /* NULL for pprof. */
    struct sample_type sample_types[MOST_SAMPLE_TYPES + 1], period_type;
    const char *default_sample_type;
};

extern const struct kind_info kind_table[KIND_COUNT];

static inline bool kinds_have(kind_set kinds, enum kind kind) {
    return kinds >> kind & 1;
}

static inline const char *kind_extension(enum kind kind) {
    return kind_table[kind].own_extension ? kind_table[kind].own_extension : "pprof";
}

/* Those that count from load. */
kind_set kinds_counting(kind_set kinds);

/* The sources that the kinds are views of. */
source_set kinds_sources(kind_set kinds);

/* Whether it is one of those, or one that they are made from. */
bool kinds_need(kind_set kinds, enum source source);

/* Parses names, or `all`, separated by commas or spaces. */
bool kinds_parse(const char *text, kind_set *kinds, struct problem *problem);

const char *kinds_format(kind_set kinds, char text[KINDS_TEXT_SIZE]);

/* A queue of records in shared memory: many writers, one reader, no locks.
 *
 * Writing may be done anywhere in a host, signal handlers included. The reader is the collector,
 * which trusts nothing in the ring and keeps its own position.
 *
 * A writer takes space by moving `head`, copies its record, and last stores the word before it,
 * which holds the record's type, length and position. No word left from an earlier lap has that
 * position, so the reader never has to clear what it has read. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RING_WORDS = 1 << 17,
    RING_LONGEST_RECORD_WORDS = 4096 + 16,
    CACHE_LINE = 64,
};

struct ring {
    /* Words since the ring was made. They never wrap. */
    _Alignas(CACHE_LINE) _Atomic uint64_t head;
    _Alignas(CACHE_LINE) _Atomic uint64_t tail;
    _Alignas(CACHE_LINE) uint64_t words[RING_WORDS];
};

enum ring_write_result {
    RING_FULL, /* Or the reader gave up waiting for this record. */
    RING_WRITTEN,
    RING_FILLING, /* Written, and the reader should be woken. */
};

/* `size` is a multiple of 8. Fails unless `spare_words` would still be free afterwards: that is
 * how less important records leave room for more important ones. */
enum ring_write_result ring_write(struct ring *ring, unsigned type, const void *record, size_t size,
                                  size_t spare_words);

static inline uint64_t ring_words_used(const struct ring *ring) {
    return ring->head - ring->tail;
}

struct ring_reader {
    struct ring *ring;
    uint64_t position;
    uint64_t end; /* The head, when ring_look last saw it. */
};

struct ring_record {
    unsigned type;
    size_t size;
    uint64_t words[RING_LONGEST_RECORD_WORDS];
};

/* Fixes how far ring_read goes, so that busy writers cannot keep the reader for ever. Also mends a
 * head or tail that cannot be right. */
void ring_look(struct ring_reader *reader);

/* Copies out the next record. False at the end, or at a record that its writer has not finished. */
bool ring_read(struct ring_reader *reader, struct ring_record *record);

static inline bool ring_is_read(const struct ring_reader *reader) {
    return reader->position == reader->end;
}

/* Gives up on an unfinished record, whose writer has died or will not come back. */
void ring_skip_unfinished(struct ring_reader *reader);

/* Hands the space of all that was read back to the writers. */
void ring_release(struct ring_reader *reader);

#include "preload/channel/ring.h"

#include <string.h>

enum {
    TYPE_BITS = 8,
    LENGTH_BITS = 16,
    WAKE_EVERY_WORDS = RING_WORDS / 8,
    LINE_WORDS = CACHE_LINE / sizeof(uint64_t),
    PREFETCH_WORDS = 128
};

/* The top bit keeps zeroed memory and user-space addresses from passing as a header. */
static uint64_t position_tag(uint64_t position) {
    return position << (TYPE_BITS + LENGTH_BITS) | UINT64_C(1) << 63;
}

static _Atomic uint64_t *header_at(struct ring *ring, uint64_t position) {
    return (_Atomic uint64_t *)&ring->words[position % RING_WORDS];
}

static size_t bytes_before_wrap(uint64_t position, size_t size) {
    size_t room = (RING_WORDS - position % RING_WORDS) * sizeof(uint64_t);
    return size < room ? size : room;
}

enum ring_write_result ring_write(struct ring *ring, unsigned type, const void *record, size_t size,
                                  size_t spare_words) {
    uint64_t length = size / sizeof(uint64_t), start, end, tail;
    do {
        /* Acquire: the reader has finished with the space. Read first, so it is not past start. */
        tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
        start = atomic_load_explicit(&ring->head, memory_order_relaxed);
        end = start + 1 + length;
        if (end - tail > RING_WORDS - spare_words &&
            tail == atomic_load_explicit(&ring->tail, memory_order_relaxed))
            return RING_FULL;
    } while (end - tail > RING_WORDS - spare_words ||
             !atomic_compare_exchange_weak_explicit(&ring->head, &start, end, memory_order_relaxed,
                                                    memory_order_relaxed));

    /* The reader had these lines last, and a later writer's exchange would wait for them. */
    for (uint64_t word = start; word < end + LINE_WORDS; word += LINE_WORDS)
        __builtin_prefetch(header_at(ring, word + PREFETCH_WORDS), 1);
    size_t first = bytes_before_wrap(start + 1, size);
    memcpy(&ring->words[(start + 1) % RING_WORDS], record, first);
    if (first < size)
        memcpy(ring->words, (const char *)record + first, size - first);
    /* A writer that lost the CPU for long may have been skipped. Its caller must count the loss. */
    if ((int64_t)(atomic_load_explicit(&ring->tail, memory_order_relaxed) - start) > 0)
        return RING_FULL;
    atomic_store_explicit(header_at(ring, start), position_tag(start) | length << TYPE_BITS | type,
                          memory_order_release);
    bool passed_mark = (start - tail) / WAKE_EVERY_WORDS != (end - tail) / WAKE_EVERY_WORDS;
    return passed_mark ? RING_FILLING : RING_WRITTEN;
}

void ring_look(struct ring_reader *reader) {
    /* After a stray write to the tail the ring would look full, and so stay empty, for ever. */
    if (atomic_load_explicit(&reader->ring->tail, memory_order_relaxed) != reader->position)
        ring_release(reader);
    uint64_t head = atomic_load_explicit(&reader->ring->head, memory_order_relaxed);
    if (head - reader->position <= RING_WORDS) {
        reader->end = head;
        return;
    }
    /* Only a stray write puts the head there. Start again from an empty ring. */
    reader->end = reader->position;
    atomic_store_explicit(&reader->ring->head, reader->position, memory_order_relaxed);
}

static bool read_header(const struct ring_reader *reader, unsigned *type, size_t *length) {
    uint64_t header =
        atomic_load_explicit(header_at(reader->ring, reader->position), memory_order_acquire);
    *type = header % (1u << TYPE_BITS);
    *length = (header >> TYPE_BITS) % (1u << LENGTH_BITS);
    return (header ^ position_tag(reader->position)) >> (TYPE_BITS + LENGTH_BITS) == 0 &&
           *length <= RING_LONGEST_RECORD_WORDS && *length < reader->end - reader->position;
}

/* Only what has been written: a line that the reader holds makes its writer wait. */
static void prefetch_record(const struct ring_reader *reader, size_t length) {
    uint64_t start = reader->position + PREFETCH_WORDS;
    for (uint64_t word = start; word <= start + length && word < reader->end; word += LINE_WORDS)
        __builtin_prefetch(header_at(reader->ring, word));
}

bool ring_read(struct ring_reader *reader, struct ring_record *record) {
    size_t length;
    if (ring_is_read(reader) || !read_header(reader, &record->type, &length))
        return false;
    record->size = length * sizeof(uint64_t);
    prefetch_record(reader, length);
    size_t first = bytes_before_wrap(reader->position + 1, record->size);
    memcpy(record->words, &reader->ring->words[(reader->position + 1) % RING_WORDS], first);
    memcpy((char *)record->words + first, reader->ring->words, record->size - first);
    reader->position += 1 + length;
    return true;
}

void ring_skip_unfinished(struct ring_reader *reader) {
    unsigned type;
    size_t length;
    while (!ring_is_read(reader) && !read_header(reader, &type, &length))
        reader->position++;
}

void ring_release(struct ring_reader *reader) {
    atomic_store_explicit(&reader->ring->tail, reader->position, memory_order_release);
}

/* Reads memory that may not be there. May be used anywhere, signal handlers included. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct address_range {
    uint64_t start, size;
};

static inline bool range_holds(struct address_range range, uint64_t address) {
    return address - range.start < range.size;
}

struct memory_reader {
    struct address_range safe; /* Known to be readable; whole words. */
    uint64_t probed_page;      /* The last page outside it that was found readable. */
    bool (*probe)(uint64_t address);
};

/* `size` is at most a page. */
static inline bool memory_is_readable(struct memory_reader *reader, uint64_t address, size_t size) {
    enum { PAGE = 4096 };
    uint64_t pages[] = {address / PAGE * PAGE, (address + size - 1) / PAGE * PAGE};
    for (int i = 0; i < 2; i++) {
        if (!pages[i] || (pages[i] != reader->probed_page && !reader->probe(pages[i])))
            return false;
        reader->probed_page = pages[i];
    }
    return true;
}

/* For memory that is known to be there. */
static inline uint64_t memory_word_at(uint64_t address) {
    uint64_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

static inline bool memory_read_word(struct memory_reader *reader, uint64_t address,
                                    uint64_t *word) {
    if (__builtin_expect(!range_holds(reader->safe, address) || address % sizeof *word, 0) &&
        !memory_is_readable(reader, address, sizeof *word))
        return false;
    *word = memory_word_at(address);
    return true;
}

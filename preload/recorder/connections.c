#include "preload/recorder/connections.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/spans.h"

#include <limits.h>

enum { BLOCK_SIZE = 8192, BLOCK_COUNT = INT_MAX / BLOCK_SIZE + 1 };

enum use { USE_UNKNOWN, USE_OTHER, USE_LISTENER, USE_CONNECTION, USE_DUPLICATE };

struct descriptor {
    uint64_t era; /* That the rest is true of. */
    enum use use;
    uint32_t serial; /* Moves with each new use. */

    /* A duplicate's original; a connection's last duplicate, or -1. */
    int twin_fd;
    uint32_t twin_serial;
    struct connection connection; /* A listener has only the label. */
};

static void *_Atomic directory; /* Of blocks of descriptors. Both are mapped when first needed. */
static _Atomic int highest_fd;
static uint64_t fork_count;

static uint64_t current_era(void) {
    return fork_count << 32 | atomic_load_explicit(&controls->requests, memory_order_relaxed);
}

static void *map_once(void *_Atomic *place, size_t size) {
    void *found = *place, *memory = found ? NULL : map_memory(size);
    if (!memory)
        return found;
    if (atomic_compare_exchange_strong(place, &found, memory))
        return memory;
    unmap_memory(memory, size);
    return found;
}

static inline struct descriptor *look_up(int fd) {
    void *_Atomic *blocks = directory;
    struct descriptor *block = blocks && fd >= 0 ? blocks[fd / BLOCK_SIZE] : NULL;
    return block ? &block[fd % BLOCK_SIZE] : NULL;
}

static enum use use_of(const struct descriptor *entry) {
    return entry && entry->era == current_era() ? entry->use : USE_UNKNOWN;
}

/* NULL if it has none, or that has been closed. */
static struct descriptor *twin_of(const struct descriptor *entry) {
    struct descriptor *twin = look_up(entry->twin_fd);
    return use_of(twin) != USE_UNKNOWN && twin->serial == entry->twin_serial ? twin : NULL;
}

static void release(struct descriptor *entry) {
    struct descriptor *heir = use_of(entry) == USE_CONNECTION ? twin_of(entry) : NULL;
    if (heir) {
        heir->connection = entry->connection;
        heir->connection.fd = entry->twin_fd;
        heir->twin_fd = -1;
        heir->use = USE_CONNECTION;
    } else {
        spans_confirm_end(entry->connection.request);
    }
    atomic_store_explicit(&entry->connection.request, 0, memory_order_relaxed);
    entry->use = USE_UNKNOWN;
    entry->serial++;
}

/* NULL for want of memory. */
static struct descriptor *renew(int fd, enum use use) {
    void *_Atomic *blocks = fd < 0 ? NULL : map_once(&directory, BLOCK_COUNT * sizeof *blocks);
    struct descriptor *block =
        blocks ? map_once(&blocks[fd / BLOCK_SIZE], BLOCK_SIZE * sizeof *block) : NULL;
    if (!block)
        return NULL;
    for (int seen = highest_fd; seen < fd && !atomic_compare_exchange_weak(&highest_fd, &seen, fd);)
        continue;
    struct descriptor *entry = &block[fd % BLOCK_SIZE];
    release(entry);
    entry->era = current_era();
    entry->twin_fd = -1;
    entry->use = use;
    return entry;
}

static void add_connection(int fd, struct socket_label label) {
    struct descriptor *entry = renew(fd, USE_CONNECTION);
    if (entry)
        entry->connection = (struct connection){.fd = fd, .label = label};
}

static inline struct descriptor *original_of(int fd) {
    struct descriptor *entry = look_up(fd);
    return use_of(entry) == USE_DUPLICATE ? twin_of(entry) : entry;
}

struct connection *connection_find(int fd) {
    struct descriptor *entry = original_of(fd);
    return use_of(entry) == USE_CONNECTION ? &entry->connection : NULL;
}

/* The entry comes first: with nowhere to keep the answer, the kernel would be asked every time. */
static SLOW_PATH void ask_kernel(int fd, const struct connection *suspect) {
    enum socket_origin origin = renew(fd, USE_OTHER) ? socket_origin(fd) : SOCKET_NOT_ACCEPTED;
    if (origin == SOCKET_NOT_ACCEPTED)
        return;
    if (suspect && suspect->fd != fd && sockets_are_same(fd, suspect->fd))
        connections_note_duplicate(fd, suspect->fd);
    else if (origin == SOCKET_ACCEPTED)
        add_connection(fd, socket_label(fd));
    else
        renew(fd, USE_UNKNOWN);
}

struct connection *connection_discover(int fd, const struct connection *suspect) {
    if (UNLIKELY(use_of(original_of(fd)) == USE_UNKNOWN))
        ask_kernel(fd, suspect);
    return connection_find(fd);
}

void connections_note_accepted(int fd, int listener_fd) {
    struct descriptor *listener = look_up(listener_fd);
    if (use_of(listener) == USE_LISTENER) {
        add_connection(fd, listener->connection.label);
        return;
    }
    struct socket_label label = socket_label(fd);
    add_connection(fd, label);
    if ((listener = renew(listener_fd, USE_OTHER))) {
        listener->connection.label = label;
        atomic_thread_fence(memory_order_release); /* Other threads accept from it too. */
        listener->use = USE_LISTENER;
    }
}

void connections_note_other(int fd) {
    renew(fd, USE_OTHER);
}

void connections_note_duplicate(int fd, int original_fd) {
    if (fd == original_fd)
        return;
    connections_forget(fd, fd);
    struct descriptor *original = original_of(original_fd), *copy;
    if (use_of(original) == USE_OTHER) {
        connections_note_other(fd);
    } else if (use_of(original) == USE_CONNECTION && (copy = renew(fd, USE_DUPLICATE))) {
        copy->twin_fd = original->connection.fd;
        copy->twin_serial = original->serial;
        original->twin_fd = fd;
        original->twin_serial = copy->serial;
    }
}

void connections_forget(unsigned first_fd, unsigned last_fd) {
    for (unsigned fd = first_fd; fd <= last_fd && fd <= (unsigned)highest_fd; fd++) {
        struct descriptor *entry = look_up((int)fd);
        if (!entry)
            fd |= BLOCK_SIZE - 1;
        else if (entry->use != USE_UNKNOWN)
            release(entry);
    }
}

void connections_forget_parent(void) {
    fork_count++;
}

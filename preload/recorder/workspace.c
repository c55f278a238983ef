#include "preload/recorder/workspace.h"

#include "preload/recorder/kernel.h"

/* A thread that waits for room in the ring holds one, so there can be as many as threads. All but
 * the first few, which must be there even where mmap is forbidden, are mapped on first use. */
enum { MOST_WORKSPACES = 4096, BUILT_IN_WORKSPACES = 4 };

static struct workspace built_in[BUILT_IN_WORKSPACES];
static struct {
    _Alignas(CACHE_LINE) atomic_bool taken;
    struct workspace *workspace;
} places[MOST_WORKSPACES];
static THREAD_LOCAL size_t last_index;

static bool take_place(size_t index) {
    return !atomic_load_explicit(&places[index].taken, memory_order_relaxed) &&
           !atomic_exchange_explicit(&places[index].taken, true, memory_order_acquire);
}

struct workspace *workspace_take(void) {
    size_t index = last_index;
    if (!take_place(index)) {
        for (index = 0; !take_place(index);)
            if (++index == MOST_WORKSPACES)
                return NULL;
        last_index = index;
    }
    struct workspace *workspace = places[index].workspace;
    if (UNLIKELY(!workspace)) {
        workspace = index < BUILT_IN_WORKSPACES ? &built_in[index] : map_memory(sizeof *workspace);
        if (!workspace) {
            places[index].taken = false;
            last_index = 0;
            return NULL;
        }
        workspace->index = index;
        places[index].workspace = workspace;
    }
    return workspace;
}

void workspace_return(struct workspace *workspace) {
    atomic_store_explicit(&places[workspace->index].taken, false, memory_order_release);
}

/* From a thread that did not survive the fork, and may have been halfway through noting a step; or
 * from a sample that a forking signal handler has interrupted, whose stack went to the parent. */
static void take_over(size_t index) {
    if (places[index].workspace)
        walk_forget_steps(&places[index].workspace->walk);
    places[index].taken = false;
}

void workspace_forget_parent(void) {
    for (size_t i = 0; i < MOST_WORKSPACES && (places[i].workspace || places[i].taken); i++)
        if (places[i].taken)
            take_over(i);
}

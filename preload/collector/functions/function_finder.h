/* Looks for the wanted functions in binaries, and remembers the answers.
 *
 * Symbol tables can be large and the writer can be busy for seconds, so a thread of its own does
 * the work, on objects of its own. These calls return at once. After one has returned NULL, the
 * loop is woken when it is worth asking again. */
#pragma once

#include "preload/collector/code/binaries.h"
#include "preload/collector/functions/near_names.h"
#include "preload/symbols/function_search.h"
#include "preload/symbols/imports.h"

struct finding {
    struct function_piece *pieces;
    size_t piece_count;
    bool returns_from_signals;
    struct imports imports; /* Only for the function that begins frames. */
};

/* One for each wanted function. They last until the next function_finder_tend or _forget. */
const struct finding *function_finder_look_in(struct binary *binary);

/* Among all the binaries that have been looked in. `index` is the wanted function's. */
const struct near_names *function_finder_near_names(size_t index);

/* Takes in the thread's work. */
void function_finder_tend(void);

/* The wanted functions have changed. */
void function_finder_forget(void);

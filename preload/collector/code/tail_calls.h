/* A function that ends by jumping to another has no frame by then, but the call that led to it is
 * still in its caller's code. Runs on the writer's thread. */
#pragma once

#include "preload/symbols/object.h"

/* Whether the instruction before `return_address` is a direct call of a function of this object,
 * which a PLT stub is not. Both addresses are the file's own. */
bool tail_calls_find_callee(struct object *object, uint64_t return_address, uint64_t *start);

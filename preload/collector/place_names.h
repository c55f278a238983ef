/* What addresses are called, in profiles and traces alike. Runs on the writer's thread, between
 * binary_begin_reading and binary_end_reading. `module` may be NULL. */
#pragma once

#include "preload/collector/image.h"
#include "preload/control/settings.h"

enum { LOCK_NAME_SIZE = 1024 };

/* The variable that holds the lock, or else its address. */
const char *place_lock_name(const struct module *module, place where, enum symbol_detail detail,
                            char name[LOCK_NAME_SIZE]);

/* NULL if the place is not in the module's code. */
const struct code_segment *place_code_segment(const struct module *module, place where);

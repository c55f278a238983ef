/* The text forms that Go gives for `debug=1` and `debug=2`. pprof reads the first. */
#pragma once

#include <stdio.h>

#include "preload/control/kinds.h"
#include "proto/profile.h"

/* `kind` is one that needs no window. The profile is left fit only to be destroyed. */
void go_text_print(FILE *out, struct profile *profile, enum kind kind, int64_t debug);

/* Other writers leave C++ and Rust names as the linker has them, for the reader to demangle. */
#pragma once

#include "proto/profile.h"

/* As in pprof, a function whose name differs from its system name is left alone. */
void linker_names_demangle(struct profile *profile);

/* What the tests of proto/ share: cmocka, and a small profile that uses every field. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/profile.h"

/* A CPU profile of a program loaded at `load_address`. It has one mapping, three functions (one
 * inlined), three locations (one without lines) and two samples, of 30 and 10 ms. */
struct profile *example_profile(uint64_t load_address);

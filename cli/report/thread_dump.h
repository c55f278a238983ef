/* A `threads` profile for people: each thread, whom it waits for, and any deadlock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* `bytes` are a pprof file's. Complains and returns false if they cannot be read. */
bool thread_dump_print(const uint8_t *bytes, size_t size, FILE *out);

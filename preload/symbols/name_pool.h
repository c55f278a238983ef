/* The strings of one object. Each is stored and demangled once, and lasts as long as the pool. */
#pragma once

#include <stddef.h>

struct name_pool;

struct symbol_name {
    const char *name;        /* For people. */
    const char *system_name; /* For the linker, without @VERSION. */
};

struct name_pool *name_pool_create(void);
void name_pool_destroy(struct name_pool *pool);

__attribute__((format(printf, 2, 3))) const char *name_pool_format(struct name_pool *pool,
                                                                   const char *format, ...);

struct symbol_name name_pool_symbol(struct name_pool *pool, const char *symbol);

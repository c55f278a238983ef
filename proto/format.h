/* printf into memory from malloc. Running out of memory ends the process.
 *
 * libiberty's functions for this are not used: they misread %zu, and then every later argument. */
#pragma once

#include <libiberty/libiberty.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 0))) static inline char *vformatted(const char *format,
                                                                     va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        xmalloc_failed(0);
    return text;
}

__attribute__((format(printf, 1, 2))) static inline char *formatted(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = vformatted(format, arguments);
    va_end(arguments);
    return text;
}

/* As open_memstream. */
static inline FILE *open_memory_stream(char **bytes, size_t *size) {
    FILE *stream = open_memstream(bytes, size);
    if (!stream)
        xmalloc_failed(BUFSIZ);
    return stream;
}

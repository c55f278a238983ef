/* Turns a linker's symbol into the name that its author would use.
 *
 * Stack use and output are bounded for any input. Time is not: a crafted symbol can keep libiberty
 * looping without output. */
#pragma once

enum { DEMANGLED_NAME_SIZE = 4096 };

/* Demangles C++ and Rust, and drops parameter lists, ABI tags, Rust's hash and the suffixes of
 * compiler clones. Template arguments stay. Any other symbol, or one that cannot be demangled,
 * only loses its clone suffixes. A name that does not fit is cut, and ends in "...". */
void demangle_symbol(const char *symbol, char name[DEMANGLED_NAME_SIZE]);

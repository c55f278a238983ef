/* One executable or shared library, and the names of the addresses in it.
 *
 * Runs in the collector and in prof, never in a host. An object reads its tables on first use and
 * keeps them. One thread at a time may use an object; different objects share nothing.
 * Addresses are the file's own (run-time address minus load bias). Damaged files give fewer
 * names, never wrong ones. Running out of memory ends the process.
 *
 * A name is that of the symbol whose range holds the address, `callee@plt` for a PLT stub, or else
 * LIBRARY+0xSTART, where START is the function's start in .eh_frame, or the address itself.
 * The demanglers recurse: give a thread that uses objects a stack of the usual size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object;

struct source_frame {
    const char *name;        /* For people: demangled, or LIBRARY+0xSTART. Never empty. */
    const char *system_name; /* The linker's symbol, or the same as name. */
    const char *file;        /* "" when unknown. */
    int line;                /* 0 when unknown. */
    int start_line;          /* Where the function begins; 0 when unknown. */
};

enum { OBJECT_MAX_INLINE_DEPTH = 64 };

/* Whether `fd` is an ELF file for this CPU with this build id (lower-case hex; "" for a file that
 * has none). Reads only the headers and notes, and leaves `fd` open. */
bool object_file_matches(int fd, const char *build_id);

/* Takes over `fd`. `path` is the name that the host loaded: its last part is LIBRARY, and separate
 * debug files are looked for from where it really lies. With `fd` -1 (the file is gone) only a
 * debug file found by `build_id` can give names. With `build_id` "" the file's own is used.
 * Reads nothing yet, and never fails. An object keeps up to three descriptors open. */
struct object *object_open(int fd, const char *path, const char *build_id);

/* This kernel's vDSO, which is the same in every 64-bit process. LIBRARY is `[vdso]`. */
struct object *object_open_vdso(void);

/* Accepts NULL. */
void object_close(struct object *object);

/* Reads now what object_describe_code would read on its first call. */
void object_prepare(struct object *object, bool with_lines);

/* Describes the instruction at `address`, innermost inlined call first, and returns the number of
 * frames: at least one, and exactly one, without file or line, unless `with_lines`.
 * The strings last as long as the object. */
size_t object_describe_code(struct object *object, uint64_t address, bool with_lines,
                            struct source_frame frames[OBJECT_MAX_INLINE_DEPTH]);

/* Whether a symbol holds this instruction. */
bool object_names_code(struct object *object, uint64_t address);

/* The demangled name of the variable that holds `address`, or NULL. Lasts as long as the object. */
const char *object_describe_data(struct object *object, uint64_t address, uint64_t *offset);

/* The rest is for searches by name. */

const char *object_library_name(const struct object *object);

/* NULL if the file is gone. */
const struct elf_file *object_binary(struct object *object);

/* As symbol_table_visit_code. */
void object_visit_functions(struct object *object,
                            void (*visit)(void *context, const char *symbol, uint64_t start,
                                          uint64_t size),
                            void *context);

/* Of the function that holds `address`, by its symbol or its unwind data. */
bool object_function_bounds(struct object *object, uint64_t address, uint64_t *start,
                            uint64_t *end);

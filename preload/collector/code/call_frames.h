/* One binary's DWARF unwind data, applied to another process's stack. libdw reads it, because
 * Debian's libunwind cannot be linked into a static PIE. */
#pragma once

#include "preload/unwind/cpu.h"

struct call_frames;

/* Reads all that it needs now, and closes `fd`. With -1 it knows no code. */
struct call_frames *call_frames_open(int fd);
struct call_frames *call_frames_open_vdso(void);

/* Accepts NULL. */
void call_frames_close(struct call_frames *frames);

struct word_reader {
    bool (*read)(struct word_reader *reader, uint64_t address, uint64_t *word);
};

enum frame_step {
    FRAME_RETURNS,     /* The registers are now the caller's. */
    FRAME_INTERRUPTED, /* They are those that a signal interrupted. */
    FRAME_IS_ROOT,
    FRAME_HAS_NO_DATA,
    FRAME_IS_UNREADABLE, /* Its rule needs a register that is not known, or memory that is gone. */
};

/* `address` is the file's own. Changes `registers` only for the first two results. */
enum frame_step call_frames_step(struct call_frames *frames, uint64_t address,
                                 struct registers *registers, struct word_reader *memory);

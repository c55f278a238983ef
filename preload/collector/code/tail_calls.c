#include "preload/collector/code/tail_calls.h"

#include "preload/symbols/cpu.h"
#include "preload/symbols/elf_file.h"

#include <string.h>
#include <unistd.h>

enum { CALL_BYTES = 5, STUB_BYTES = 16 };

/* elf_file_read_from would keep the rest of the segment in memory, once for each address. */
static struct cursor copy_code(const struct elf_file *file, uint64_t address, uint8_t *bytes,
                               size_t most) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t skipped = address - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz)
            continue;
        ssize_t size = pread(file->fd, bytes, most, (off_t)(segment.p_offset + skipped));
        if (size > 0 && elf_file_is_intact(file))
            return cursor_over(bytes, (size_t)size);
    }
    return cursor_over(NULL, 0);
}

/* The last bytes of an indirect call may look like a direct one, but hardly like one that leads to
 * the very start of a function. */
bool tail_calls_find_callee(struct object *object, uint64_t return_address, uint64_t *start) {
    const struct elf_file *file = object_binary(object);
    if (!file)
        return false;
    uint8_t call[CALL_BYTES] = {0}, entry[STUB_BYTES];
    struct cursor code = copy_code(file, return_address - CALL_BYTES, call, sizeof call);
    int32_t displacement;
    memcpy(&displacement, call + CALL_BYTES - sizeof displacement, sizeof displacement);
    uint64_t target = return_address + displacement, end;
    return cpu_may_branch_to(code, return_address - CALL_BYTES, target) &&
           object_function_bounds(object, target, start, &end) && *start == target &&
           cpu_decode_plt_stub(copy_code(file, target, entry, sizeof entry), target).kind ==
               STUB_UNKNOWN;
}

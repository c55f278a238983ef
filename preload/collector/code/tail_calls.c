#include "preload/collector/code/tail_calls.h"

#include "preload/symbols/cpu.h"
#include "preload/symbols/elf_file.h"

#include <string.h>

enum { CALL_BYTES = 5, STUB_BYTES = 16 };

/* The last bytes of an indirect call may look like a direct one, but hardly like one that leads to
 * the very start of a function. */
bool tail_calls_find_callee(struct object *object, uint64_t return_address, uint64_t *start) {
    const struct elf_file *file = object_binary(object);
    if (!file)
        return false;
    uint8_t call[CALL_BYTES] = {0}, entry[STUB_BYTES];
    struct cursor code = elf_file_copy(file, return_address - CALL_BYTES, call, sizeof call);
    int32_t displacement;
    memcpy(&displacement, call + CALL_BYTES - sizeof displacement, sizeof displacement);
    uint64_t target = return_address + displacement, end;
    return cpu_may_branch_to(code, return_address - CALL_BYTES, target) &&
           object_function_bounds(object, target, start, &end) && *start == target &&
           cpu_decode_plt_stub(elf_file_copy(file, target, entry, sizeof entry), target).kind ==
               STUB_UNKNOWN;
}

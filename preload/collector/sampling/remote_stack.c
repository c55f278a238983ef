#include "preload/collector/sampling/remote_stack.h"

#include "preload/collector/base/run.h"
#include "preload/collector/code/call_frames.h"

#include <unistd.h>

enum { READ_AHEAD_BYTES = 4096, MOST_HIDDEN_FRAMES = 64 };

struct walk {
    struct word_reader reader;
    int memory;
    uint64_t start;
    size_t size;
    char bytes[READ_AHEAD_BYTES];

    struct host *host;
    struct noted_call call;
    bool has_met_call;
    struct registers registers;
};

static int open_memory(struct host *host, const struct host_thread *thread) {
    return host_has_tasks(host) && host_is_in_procfs(host)
               ? task_open_memory(host_task(host, thread))
               : -1;
}

bool remote_read(struct host *host, const struct host_thread *thread, uint64_t address, void *bytes,
                 size_t size) {
    int memory = open_memory(host, thread);
    if (memory < 0)
        return false;
    bool is_read = pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
    close(memory);
    return is_read;
}

static bool holds_word(const struct walk *walk, uint64_t address) {
    return walk->size >= sizeof address && address - walk->start <= walk->size - sizeof address;
}

static bool read_word(struct word_reader *reader, uint64_t address, uint64_t *word) {
    struct walk *walk = (struct walk *)reader;
    if (!holds_word(walk, address)) {
        /* A frame's saved registers are not asked for in order. */
        uint64_t in_page = address % PAGE_BYTES;
        walk->start = address - (in_page < RED_ZONE_BYTES ? in_page : RED_ZONE_BYTES);
        ssize_t size = pread(walk->memory, walk->bytes, sizeof walk->bytes, (off_t)walk->start);
        walk->size = size > 0 ? size : 0;
    }
    if (!holds_word(walk, address))
        return false;
    memcpy(word, walk->bytes + (address - walk->start), sizeof *word);
    return true;
}

static bool knows_fp(const struct walk *walk) {
    return walk->registers.known >> REGISTER_FP & 1;
}

static void set_frame(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp) {
    walk->registers.value[REGISTER_PC] = pc;
    walk->registers.value[REGISTER_SP] = sp;
    walk->registers.value[REGISTER_FP] = fp;
    walk->registers.known = REGISTERS_OF_FRAME;
}

static bool call_is_under_way(struct walk *walk) {
    uint64_t found;
    return walk->call.sp &&
           read_word(&walk->reader, walk->call.sp - RETURN_ADDRESS_BELOW_CFA, &found) &&
           found == walk->call.return_address;
}

/* The note serves the frame that it was taken of, and any frame of a hook's own below that. */
static bool take_up_note(struct walk *walk, bool is_in_hook) {
    const struct noted_call *call = &walk->call;
    uint64_t sp = walk->registers.value[REGISTER_SP];
    bool is_there = sp == call->sp && walk->registers.value[REGISTER_PC] == call->return_address;
    walk->has_met_call |= is_there;
    if (knows_fp(walk) ||
        (!is_there && !(is_in_hook && call->sp - sp < PAGE_BYTES && call_is_under_way(walk))))
        return false;
    set_frame(walk, call->return_address, call->sp, call->fp);
    return true;
}

static enum frame_step follow_frame_pointer(struct walk *walk) {
    uint64_t fp = walk->registers.value[REGISTER_FP], callers_fp, return_address;
    if (!knows_fp(walk))
        return FRAME_IS_UNREADABLE;
    if (!fp)
        return FRAME_IS_ROOT;
    if (fp < walk->registers.value[REGISTER_SP] || fp % sizeof fp ||
        !read_word(&walk->reader, fp, &callers_fp) ||
        !read_word(&walk->reader, fp + sizeof fp, &return_address))
        return FRAME_IS_UNREADABLE;
    set_frame(walk, return_address, fp + FRAME_RECORD_BYTES, callers_fp);
    return FRAME_RETURNS;
}

static const struct module *module_at(const struct host *host, uint64_t address) {
    size_t number = place_module_number(address_space_locate(&host->space, address));
    return number ? host->image->modules[number - 1] : NULL;
}

static enum frame_step step(struct walk *walk, const struct module *module, uint64_t address) {
    uint64_t sp = walk->registers.value[REGISTER_SP];
    enum frame_step result =
        module ? call_frames_step(binary_call_frames(module->binary), address - module->load_bias,
                                  &walk->registers, &walk->reader)
               : FRAME_HAS_NO_DATA;
    if (result == FRAME_HAS_NO_DATA)
        result = follow_frame_pointer(walk);
    if (result == FRAME_RETURNS && !walk->registers.value[REGISTER_PC])
        return FRAME_IS_ROOT;
    return result == FRAME_RETURNS && walk->registers.value[REGISTER_SP] < sp ? FRAME_IS_UNREADABLE
                                                                              : result;
}

static struct stack *walk_to_root(struct walk *walk, enum frame_step result) {
    static uint64_t frames[MOST_FRAMES];
    size_t depth = 0, hidden_count = 0;
    while ((result == FRAME_RETURNS || result == FRAME_INTERRUPTED) &&
           depth < (size_t)run.settings.max_depth && hidden_count < MOST_HIDDEN_FRAMES) {
        uint64_t pc = walk->registers.value[REGISTER_PC], address = pc - (result == FRAME_RETURNS);
        if (address >> USER_ADDRESS_BITS)
            break;
        const struct module *module = module_at(walk->host, address);
        bool is_hidden = module && module->is_profiler;
        if (take_up_note(walk, is_hidden) && is_hidden) {
            result = FRAME_RETURNS;
            continue;
        }
        result = step(walk, module, address);
        if (is_hidden)
            hidden_count++;
        else /* Nothing called the signal trampoline: the byte before it is another function's. */
            frames[depth++] = result == FRAME_INTERRUPTED ? pc : address;
    }
    return stack_get(walk->host->image, &walk->host->space, frames, depth, result != FRAME_IS_ROOT);
}

static bool begin_walk(struct walk *walk, struct host *host, const struct host_thread *thread,
                       const struct noted_call *call) {
    walk->reader.read = read_word;
    walk->start = walk->size = 0;
    walk->host = host;
    walk->call = *call;
    walk->has_met_call = false;
    return (walk->memory = open_memory(host, thread)) >= 0;
}

struct stack *remote_stack_at(struct host *host, const struct host_thread *thread,
                              const struct task_position *position, bool *is_in_noted_call) {
    struct walk walk;
    *is_in_noted_call = true; /* Where nothing can be read, there is no hurry to look again. */
    struct noted_call call = host_thread_noted_call(thread);
    if (!position->is_visible || !begin_walk(&walk, host, thread, &call))
        return NULL;
    set_frame(&walk, position->pc, position->sp, 0);
    walk.registers.known &= ~(1u << REGISTER_FP);
    struct stack *stack =
        walk_to_root(&walk, position->call < 0 ? FRAME_INTERRUPTED : FRAME_RETURNS);
    *is_in_noted_call = walk.has_met_call;
    close(walk.memory);
    return stack;
}

struct stack *remote_stack_of_call(struct host *host, const struct host_thread *thread,
                                   const struct noted_call *call, bool *has_returned) {
    struct walk walk;
    *has_returned = false;
    if (!begin_walk(&walk, host, thread, call))
        return NULL;
    set_frame(&walk, call->return_address, call->sp, call->fp);
    struct stack *stack = call_is_under_way(&walk) ? walk_to_root(&walk, FRAME_RETURNS) : NULL;
    *has_returned = !stack && walk.size; /* Nothing can be read of a process that is ending. */
    close(walk.memory);
    return stack;
}

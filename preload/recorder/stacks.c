#include "preload/recorder/stacks.h"

#include "preload/control/settings.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/modules.h"
#include "preload/recorder/spans.h"
#include "preload/recorder/watched_functions.h"
#include "preload/recorder/workspace.h"

_Static_assert(sizeof(struct sample_record) / sizeof(uint64_t) + MOST_FRAMES <=
                   RING_LONGEST_RECORD_WORDS,
               "the deepest sample fits in a record");

extern INTERNAL const char __ehdr_start[], __etext[];

/* Then the frames are sent again, in case they never reached the collector. */
enum { MOST_REPEATS = 256 };

static struct unwinder unwinder;
static struct address_range libunwind_image;
static bool forked_during_step;
static uint64_t generation = 1; /* Moves with each fork. */

/* A walk from the sampling handler has signals blocked already, which a seccomp filter might not
 * let it do. */
static THREAD_LOCAL bool is_in_handler;

static bool enter_libunwind(uint64_t *saved_mask) {
    if (!is_in_handler && !block_all_signals(saved_mask))
        return false;
    this_thread.in_libunwind = true;
    return true;
}

static void leave_libunwind(const uint64_t *saved_mask) {
    this_thread.in_libunwind = false;
    if (!is_in_handler)
        restore_signals(*saved_mask);
}

static void yield(void) {
    kernel_call(SYS_sched_yield, 0);
}

void stacks_start(void) {
    static const struct unwinder_hooks hooks = {address_is_readable, modules_report,
                                                enter_libunwind, leave_libunwind, yield};
    unwinder.hooks = &hooks;
    unwinder.hidden = (struct address_range){(uint64_t)__ehdr_start, __etext - __ehdr_start};
}

bool stacks_load_libunwind(void) {
    this_thread.in_libunwind = true;
    bool loaded = dwarf_stepper_load(&unwinder.stepper);
    this_thread.in_libunwind = false;
    struct dl_find_object library;
    if (loaded && _dl_find_object((void *)unwinder.stepper.step, &library) == 0) {
        libunwind_image.start = (uint64_t)library.dlfo_map_start;
        libunwind_image.size = (uint64_t)library.dlfo_map_end - libunwind_image.start;
    }
    unwinder.mode = loaded ? UNWIND_BY_DWARF : UNWIND_BY_FRAME_POINTER;
    return loaded;
}

static uint32_t lane_flags(uint32_t lane, const struct workspace *workspace) {
    return lane << EVENT_LANE_SHIFT | workspace->stack_number << EVENT_STACK_NUMBER_SHIFT;
}

/* Returns the flags that say what the frames are. */
static uint32_t walk_unless_repeated(struct workspace *workspace, const struct sample *sample,
                                     size_t *frame_count) {
    struct walk *walk = &workspace->walk;
    uint32_t lane = workspace->index + 1 < LANE_COUNT ? workspace->index + 1 : 0;
    if (lane && workspace->reported_in == generation && ++workspace->samples % MOST_REPEATS &&
        unwinder_would_repeat(&unwinder, walk))
        return lane_flags(lane, workspace) | EVENT_SAME_STACK;
    is_in_handler = sample->context;
    unwinder_walk(&unwinder, walk);
    is_in_handler = false;
    *frame_count = walk->frame_count;
    workspace->stack_number++;
    return lane_flags(lane, workspace) | (walk->reached_root ? 0 : EVENT_TRUNCATED);
}

bool stacks_emit(const struct sample *sample) {
    if (!sample->context)
        watched_functions_poll();
    struct workspace *workspace = membership_slot() ? workspace_take() : NULL;
    if (!workspace)
        return false;
    modules_check_unloads();
    struct sample_record *record = (struct sample_record *)workspace->record;
    struct walk *walk = &workspace->walk;
    if (sample->context)
        registers_from_signal(&walk->registers, sample->context);
    else
        registers_capture(&walk->registers);
    uint32_t max_depth = atomic_load_explicit(&controls->max_depth, memory_order_relaxed);
    walk->stack = this_thread.stack;
    walk->frames = record->frames;
    walk->most_frames = max_depth < MOST_FRAMES ? max_depth : MOST_FRAMES;
    size_t frame_count = 0;
    uint32_t flags = sample->flags | walk_unless_repeated(workspace, sample, &frame_count);

    record->event = thread_event(sample->address, flags);
    memcpy(record->thread_name, thread_name(), THREAD_NAME_SIZE);
    record->amount = sample->amount;
    record->rate = sample->rate;
    record->scope = spans_current_scope();
    record->frame = spans_current_frame();
    bool emitted = emit(sample->type, record, sizeof *record + frame_count * sizeof(uint64_t),
                        sample->patience_ns);
    workspace->reported_in = emitted ? generation : 0;
    workspace_return(workspace);
    return emitted;
}

bool stacks_may_be_in_handler_or(struct address_range code) {
    struct workspace *workspace = workspace_take();
    if (!workspace)
        return true;
    modules_check_unloads();
    struct walk *walk = &workspace->walk;
    registers_capture(&walk->registers);
    walk->stack = this_thread.stack;
    walk->frames = workspace->record;
    walk->most_frames = MOST_FRAMES;
    workspace->reported_in = 0;
    unwinder_walk(&unwinder, walk);
    bool is_found = walk->left_handler;
    for (size_t i = 0; i < walk->frame_count; i++)
        is_found |= range_holds(code, walk->frames[i]);
    workspace_return(workspace);
    return is_found;
}

void stacks_forget_code(uint64_t start, uint64_t end) {
    rule_cache_drop(&unwinder.rules, start, end);
}

void stacks_forget_parent(void) {
    generation++;
    if (unwinder.stepper_taken) {
        forked_during_step = true;
        unwinder.stepper_taken = false;
    }
    workspace_forget_parent();
}

bool stacks_has_unwind_data(const void *code) {
    return unwinder_has_data_for(&unwinder, (uint64_t)code);
}

bool stacks_is_own_code(const void *address) {
    return range_holds(unwinder.hidden, (uint64_t)address);
}

bool stacks_is_in_libunwind(const void *address) {
    return range_holds(libunwind_image, (uint64_t)address);
}

bool stacks_libunwind_lock_is_orphaned(void) {
    return forked_during_step;
}

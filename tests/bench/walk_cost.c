/* Prints, as JSON, the nanoseconds for each frame of one stack, walked again and again by libprof's
 * unwinder and by others. It is built with frame pointers or without, and says which. */
#include "preload/unwind/unwinder.h"
#include "tests/bench/deep_stack.h"
#include "tests/bench/median.h"
#include "tests/stress/cues.h"

#include <execinfo.h>

enum { ROUNDS = 41, WALKS = 2000, ROOM = 64 };

extern void *__libc_stack_end;

static struct unwinder unwinder;
static uint64_t frames[ROOM];
static int (*libunwind_backtrace)(void **frames, int room);

static bool is_readable(uint64_t address) {
    return address;
}

static bool found_module(const struct dl_find_object *module) {
    return module;
}

static bool enter_libunwind(uint64_t *saved) {
    *saved = 0;
    return true;
}

static void leave_libunwind(const uint64_t *saved) {
    (void)saved;
}

static inline __attribute__((always_inline)) size_t walk_stack(bool may_repeat) {
    static struct walk walk = {.frames = frames, .most_frames = ROOM};
    walk.stack = (struct address_range){(uint64_t)__libc_stack_end - (1 << 20), (1 << 20) + 8};
    registers_capture(&walk.registers);
    if (!may_repeat || !unwinder_would_repeat(&unwinder, &walk))
        unwinder_walk(&unwinder, &walk);
    return walk.reached_root ? walk.frame_count : 0;
}

DISTINCT static size_t by_libprof(void) {
    return walk_stack(false);
}

DISTINCT static size_t by_footprints(void) {
    return walk_stack(true);
}

DISTINCT static size_t by_libunwind(void) {
    return libunwind_backtrace((void **)frames, ROOM);
}

DISTINCT static size_t by_glibc(void) {
    return backtrace((void **)frames, ROOM);
}

#ifdef HAS_FRAME_POINTERS
DISTINCT static size_t by_frame_pointers(void) {
    void *const *frame = __builtin_frame_address(0);
    for (size_t i = 0; i < DEEP_FRAMES; i++, frame = frame[0])
        ((volatile uint64_t *)frames)[i] = (uint64_t)frame[1];
    return DEEP_FRAMES;
}
#endif

static const struct walker {
    const char *name;
    size_t (*walk)(void);
} walkers[] = {
    {"libprof", by_libprof},
    {"libprof, where it is the same as the last", by_footprints},
    {"unw_backtrace", by_libunwind},
    {"backtrace", by_glibc},
#ifdef HAS_FRAME_POINTERS
    {"frame pointers", by_frame_pointers},
#endif
};

static void compare(void *unused) {
    (void)unused;
    enum { COUNT = sizeof walkers / sizeof *walkers };
    double frame_ns[COUNT][ROUNDS];
    for (int step = 0; step < COUNT * ROUNDS; step++) {
        size_t walked = 0;
        int64_t start_ns = wall_ns();
        for (int i = 0; i < WALKS; i++)
            walked += walkers[step % COUNT].walk();
        frame_ns[step % COUNT][step / COUNT] = (double)(wall_ns() - start_ns) / (double)walked;
        require(walked >= (size_t)DEEP_FRAMES * WALKS, "reaching the root");
    }
    for (int i = 0; i < COUNT; i++)
        printf("%c\"%s\": %f", i ? ',' : '{', walkers[i].name, median(frame_ns[i], ROUNDS));
    puts("}");
}

int main(void) {
    static const struct unwinder_hooks hooks = {is_readable, found_module, enter_libunwind,
                                                leave_libunwind, NULL};
    unwinder.hooks = &hooks;
    unwinder.mode = UNWIND_BY_DWARF;
    require(dwarf_stepper_load(&unwinder.stepper), "loading libunwind");
    libunwind_backtrace = dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace");
    call_deep(compare, NULL);
    return 0;
}

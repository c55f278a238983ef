/* Every form of C++'s new and delete. Exceptions pass through, so nothing here has to be undone. */
#include "shim/allocator.h"

enum form { PLAIN = 0, ALIGNED = 1, NOTHROW = 2 };

/* Only the C++ library can call the new-handler and throw bad_alloc. */
static allocator_function *find_callers_own(const char *name, const void *caller) {
    Dl_info module;
    void *library =
        dladdr(caller, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return NULL;
    allocator_function *function = dlsym(library, name);
    NEXT(dlclose)(library);
    return function == (allocator_function *)dlsym(RTLD_DEFAULT, name) ? NULL : function;
}

/* A C program has loaded a C++ plug-in, whose library is out of sight of RTLD_NEXT. */
static SLOW_PATH void *stand_in(const char *name, enum form form, size_t size, uintptr_t second,
                                uintptr_t third, const void *caller) {
    size_t wanted = size ? size : 1;
    void *block = form & ALIGNED ? memalign(second, wanted) : malloc(wanted);
    if (block)
        return block;
    allocator_function *real = find_callers_own(name, caller);
    if (real)
        return real(size, second, third, 0);
    if (!(form & NOTHROW))
        abort();
    return NULL;
}

static SLOW_PATH void *sample(allocator_function *real, size_t size, uintptr_t second,
                              uintptr_t third, const void *caller) {
    uint64_t rate = allocator_choose(size, caller);
    void *block = real(size, second, third, 0);
    heap_record(block, size, rate);
    return block;
}

static inline __attribute__((always_inline)) void *allocate(enum optional_function which,
                                                            enum form form, size_t size,
                                                            uintptr_t second, uintptr_t third,
                                                            const void *caller) {
    const struct optional *real = optional(which);
    if (UNLIKELY(!real->function))
        return stand_in(real->name, form, size, second, third, caller);
    if (!real->is_allocators || heap_skips(size))
        return real->function(size, second, third, 0);
    return sample(real->function, size, second, third, caller);
}

// NOLINTBEGIN(bugprone-macro-parentheses): these define functions
#define NEW(symbol, form)                                                      \
    HOOK void *symbol(size_t size, uintptr_t second, uintptr_t third) {        \
        return allocate(OPTIONAL_##symbol, form, size, second, third, CALLER); \
    }

#define DELETE(symbol)                                                 \
    HOOK void symbol(void *block, uintptr_t second, uintptr_t third) { \
        allocator_release(OPTIONAL_##symbol, block, second, third);    \
    }
// NOLINTEND(bugprone-macro-parentheses)

NEW(_Znwm, PLAIN)
NEW(_Znam, PLAIN)
NEW(_ZnwmRKSt9nothrow_t, NOTHROW)
NEW(_ZnamRKSt9nothrow_t, NOTHROW)
NEW(_ZnwmSt11align_val_t, ALIGNED)
NEW(_ZnamSt11align_val_t, ALIGNED)
NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)
NEW(_ZnamSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW)

DELETE(_ZdlPv)
DELETE(_ZdaPv)
DELETE(_ZdlPvm)
DELETE(_ZdaPvm)
DELETE(_ZdlPvRKSt9nothrow_t)
DELETE(_ZdaPvRKSt9nothrow_t)
DELETE(_ZdlPvSt11align_val_t)
DELETE(_ZdaPvSt11align_val_t)
DELETE(_ZdlPvmSt11align_val_t)
DELETE(_ZdaPvmSt11align_val_t)
DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t)
DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t)

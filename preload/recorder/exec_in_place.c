#include "preload/recorder/exec_in_place.h"

#include "preload/channel/layout.h"
#include "preload/recorder/kernel.h"
#include "preload/unwind/cpu.h"

#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* The program's stack starts at the top of this much memory, its arguments at most a page below. */
enum { STACK_BYTES = 1 << 20, MOST_START_WORDS = PAGE_BYTES / sizeof(uint64_t) };

static int protection_of(const Elf64_Phdr *segment) {
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

/* Returns the load bias, or NULL. The program relocates itself. */
static char *load(const Elf64_Ehdr *header) {
    const char *image = (const char *)header;
    const Elf64_Phdr *first = (const Elf64_Phdr *)(image + header->e_phoff);
    const Elf64_Phdr *end = first + header->e_phnum;
    size_t size = 0;
    for (const Elf64_Phdr *segment = first; segment < end; segment++) {
        if (segment->p_type == PT_INTERP)
            return NULL;
        if (segment->p_type == PT_LOAD)
            size = segment->p_vaddr + segment->p_memsz;
    }
    char *base = map_memory(size);
    for (const Elf64_Phdr *segment = first; base && segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        memcpy(base + segment->p_vaddr, image + segment->p_offset, segment->p_filesz);
        size_t lead = segment->p_vaddr % PAGE_BYTES;
        if (kernel_call(SYS_mprotect, (long)(base + segment->p_vaddr - lead),
                        lead + segment->p_memsz, protection_of(segment)))
            return NULL;
    }
    return base;
}

static uint64_t *push_list(uint64_t *words, char *const *list) {
    do
        *words++ = (uint64_t)*list;
    while (*list++);
    return words;
}

static void push_auxiliary_vector(uint64_t *words, const Elf64_Ehdr *header, const char *base) {
    static const uint64_t inherited[] = {AT_PAGESZ,      AT_RANDOM, AT_SYSINFO_EHDR, AT_CLKTCK,
                                         AT_MINSIGSTKSZ, AT_HWCAP2, AT_SECURE};
    for (size_t i = 0; i < COUNT_OF(inherited); i++) {
        *words++ = inherited[i];
        *words++ = getauxval(inherited[i]);
    }
    const uint64_t own[] = {
        AT_PHDR, (uint64_t)base + header->e_phoff, AT_PHNUM, header->e_phnum, AT_NULL, 0};
    memcpy(words, own, sizeof own);
}

void exec_in_place(const char *image, char *const *arguments, char *const *environment) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    char *base = load(header), *stack = map_memory(STACK_BYTES);
    if (!base || !stack)
        return;
    uint64_t *start = (uint64_t *)(stack + STACK_BYTES) - MOST_START_WORDS;
    uint64_t *after_arguments = push_list(start + 1, arguments);
    *start = after_arguments - start - 2;
    push_auxiliary_vector(push_list(after_arguments, environment), header, base);
    cpu_enter_program(base + header->e_entry, start);
}

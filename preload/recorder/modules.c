#include "preload/recorder/modules.h"

#include "preload/control/quantity.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/stacks.h"
#include "preload/recorder/workspace.h"

#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#define HOLD_PATIENCE_NS SECOND_NS

enum { MOST_MODULES = 4096, PLACE_FREE = 0, PLACE_BUSY = 1 };

static struct reported_module {
    _Atomic uint64_t identity;
    _Atomic uint64_t start, end;
    atomic_bool is_from_start_up;
} reported[MOST_MODULES];
static _Atomic size_t places_used;
static _Atomic unsigned unloads_under_way;
static atomic_bool is_held;

static char program_path[PATH_MAX];

/* Reads nothing of the module itself, which another thread may be unloading. */
static uint64_t identity_of(const struct dl_find_object *module) {
    const void *parts[] = {module->dlfo_link_map, module->dlfo_map_start, module->dlfo_map_end,
                           module->dlfo_eh_frame};
    uint64_t identity = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        identity = ((identity ^ identity >> 29) + (uint64_t)parts[i]) * HASH_FACTOR;
    return identity | UINT64_C(1) << 63;
}

static void forget_unloaded(void) {
    for (size_t i = 0; i < places_used; i++) {
        uint64_t identity = reported[i].identity, start = reported[i].start, end = reported[i].end;
        struct dl_find_object now;
        if (identity <= PLACE_BUSY ||
            (_dl_find_object((void *)start, &now) == 0 && identity_of(&now) == identity))
            continue;
        struct event event = thread_event(identity, 0);
        emit(RECORD_UNLOAD, &event, sizeof event, 0);
        /* Before, for a thread that finds the place free and another library at this address.
         * After, so that this one is reported anew if it has been loaded again meanwhile. */
        stacks_forget_code(start, end);
        atomic_compare_exchange_strong(&reported[i].identity, &identity, PLACE_FREE);
        stacks_forget_code(start, end);
    }
}

static bool remember(const struct dl_find_object *module) {
    for (size_t i = 0; i < MOST_MODULES; i++) {
        uint64_t expected = PLACE_FREE;
        if (reported[i].identity != PLACE_FREE ||
            !atomic_compare_exchange_strong(&reported[i].identity, &expected, PLACE_BUSY))
            continue;
        reported[i].start = (uint64_t)module->dlfo_map_start;
        reported[i].end = (uint64_t)module->dlfo_map_end;
        reported[i].is_from_start_up = false;
        reported[i].identity = identity_of(module);
        for (size_t used = places_used; used <= i;)
            atomic_compare_exchange_weak(&places_used, &used, i + 1);
        return true;
    }
    return false;
}

static void read_build_id(struct module_record *record, const Elf64_Phdr *segment) {
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    const char *notes = (const char *)(record->load_bias + segment->p_vaddr);
    if (!address_is_readable((uint64_t)notes))
        return;
    for (size_t offset = 0; offset + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + offset);
        size_t id_offset = (offset + sizeof *note + note->n_namesz + alignment - 1) & -alignment;
        offset = (id_offset + note->n_descsz + alignment - 1) & -alignment;
        if (note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof "GNU" ||
            id_offset + note->n_descsz > segment->p_filesz ||
            note->n_descsz >= BUILD_ID_FIELD_SIZE / 2 || memcmp(note + 1, "GNU", sizeof "GNU") != 0)
            continue;
        for (size_t i = 0; i < 2 * note->n_descsz; i++)
            record->build_id[i] =
                "0123456789abcdef"[notes[id_offset + i / 2] >> (i % 2 ? 0 : 4) & 15];
    }
}

static void read_segments(struct module_record *record, const Elf64_Phdr *segments, size_t count) {
    const uint64_t page_mask = -(uint64_t)PAGE_BYTES;
    record->start = UINT64_MAX;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        uint64_t start = (record->load_bias + segment->p_vaddr) & page_mask;
        uint64_t end =
            (record->load_bias + segment->p_vaddr + segment->p_memsz + PAGE_BYTES - 1) & page_mask;
        if (segment->p_type == PT_NOTE)
            read_build_id(record, segment);
        if (segment->p_type != PT_LOAD)
            continue;
        record->start = start < record->start ? start : record->start;
        record->end = end > record->end ? end : record->end;
        if (segment->p_flags & PF_X && record->segment_count < MOST_CODE_SEGMENTS)
            record->segments[record->segment_count++] =
                (struct code_segment){start, end, segment->p_offset & page_mask};
    }
}

static bool read_library_at(struct module_record *record, uint64_t address) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)address;
    if (!address_is_readable(address) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > PAGE_BYTES)
        return false;
    read_segments(record, (const Elf64_Phdr *)(address + header->e_phoff), header->e_phnum);
    return true;
}

/* Returns the record's size. */
static size_t describe(struct module_record *record, const struct dl_find_object *module) {
    const struct link_map *link = module->dlfo_link_map;
    memset(record, 0, sizeof *record);
    record->event = thread_event(identity_of(module), 0);
    record->load_bias = link->l_addr;
    const char *name = link->l_name;
    if (!*name) {
        record->role = MODULE_PROGRAM;
        name = program_path;
        read_segments(record, (const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM));
    } else if (!read_library_at(record, (uint64_t)module->dlfo_map_start)) {
        read_library_at(record, link->l_addr);
    }
    if (record->role == MODULE_LIBRARY && !strncmp(name, "linux-vdso.so", strlen("linux-vdso.so")))
        record->role = MODULE_VDSO;
    if ((uint64_t)describe >= record->start && (uint64_t)describe < record->end)
        record->role = MODULE_PROFILER;

    char *end = record->path;
    long folder_size = *name == '/' ? 0 : kernel_call(SYS_getcwd, (long)end, PATH_MAX);
    if (folder_size > 0) {
        end += folder_size;
        end[-1] = '/';
        name += strncmp(name, "./", 2) ? 0 : 2;
    }
    end = mempcpy(end, name, strnlen(name, PATH_MAX));
    *end++ = '\0';
    return (end - (char *)record + 7) / 8 * 8;
}

static const struct reported_module *find_reported(const struct dl_find_object *module) {
    uint64_t identity = identity_of(module);
    for (size_t i = 0; i < places_used; i++)
        if (reported[i].identity == identity)
            return &reported[i];
    return NULL;
}

bool modules_report(const struct dl_find_object *module) {
    if (find_reported(module))
        return true;
    forget_unloaded(); /* libc unloads its own plug-ins without passing the hook. */
    struct workspace *workspace = workspace_take();
    if (!workspace)
        return false;
    struct module_record *record = (struct module_record *)workspace->record;
    bool emitted = emit(RECORD_MODULE, record, describe(record, module), 0);
    workspace_return(workspace);
    return emitted && remember(module);
}

bool modules_report_arrival(void *code) {
    bool is_recording = membership_slot() && controls == &membership_header()->controls;
    struct dl_find_object module;
    if (!is_recording || this_thread.in_libprof || _dl_find_object(code, &module))
        return false;
    /* One that a stack has passed through first is reported, but the collector has not looked. */
    const struct reported_module *known = find_reported(&module);
    if (known ? known->is_from_start_up : !modules_report(&module))
        return false;
    membership_ring_doorbell();
    return true;
}

static int report_loaded(struct dl_phdr_info *loaded, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int i = 0; i < loaded->dlpi_phnum; i++) {
        struct dl_find_object module;
        const Elf64_Phdr *segment = &loaded->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            _dl_find_object((void *)(loaded->dlpi_addr + segment->p_vaddr), &module) == 0)
            modules_report(&module);
    }
    return 0;
}

void modules_report_all(void) {
    /* Under `ld.so ./app`, which leaves AT_BASE 0, /proc/self/exe is the loader. */
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    if ((!getauxval(AT_BASE) ||
         readlink("/proc/self/exe", program_path, sizeof program_path - 1) <= 0) &&
        started_as)
        memcpy(program_path, started_as, strnlen(started_as, sizeof program_path - 1));
    dl_iterate_phdr(report_loaded, NULL);
    for (size_t i = 0; i < places_used; i++)
        reported[i].is_from_start_up = true;
}

bool modules_hold(void) {
    if (atomic_exchange(&is_held, true))
        return false;
    bool is_quiet = !unloads_under_way;
    is_held = is_quiet;
    return is_quiet;
}

void modules_release(void) {
    is_held = false;
}

void modules_before_unload(void) {
    unloads_under_way++;
    uint64_t deadline_ns = is_held ? monotonic_ns() + HOLD_PATIENCE_NS : 0;
    while (is_held && monotonic_ns() < deadline_ns)
        kernel_call(SYS_sched_yield, 0);
}

void modules_after_unload(void) {
    forget_unloaded();
    for (unsigned count = unloads_under_way; count;)
        if (atomic_compare_exchange_weak(&unloads_under_way, &count, count - 1))
            break;
}

void modules_check_unloads(void) {
    if (UNLIKELY(atomic_load_explicit(&unloads_under_way, memory_order_relaxed)))
        forget_unloaded();
}

void modules_forget_parent(void) {
    if (unloads_under_way)
        unloads_under_way = 0;
    if (is_held)
        is_held = false;
}

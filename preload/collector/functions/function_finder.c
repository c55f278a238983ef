#include "preload/collector/functions/function_finder.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/table.h"
#include "preload/collector/functions/wanted_functions.h"
#include "preload/symbols/elf_file.h"
#include "preload/unwind/cpu.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

enum { STACK_BYTES = 8 << 20 }; /* The demanglers recurse. */
enum { MOST_UNUSED_ANSWERS = 64 };

struct answer {
    struct binary *binary; /* With a use. */
    struct finding findings[MOST_WANTED_FUNCTIONS];
    uint32_t offered_names; /* One bit for each function whose near names include this binary's. */
};

/* One at a time, so that it takes few descriptors. It is the thread's until `is_done`. */
static struct job {
    struct answer answer;
    int fd;
    struct wanted_functions wanted;
    bool is_for_near_names;
    size_t index;
    struct near_names near;
} job;

static sem_t has_job;
static atomic_bool is_done;
static bool is_busy, is_outdated;

static struct table answers = TABLE_SIZED(sizeof(struct binary *), sizeof(struct answer));
static struct near_names near_names[MOST_WANTED_FUNCTIONS];

static bool returns_from_signals(struct object *object, const struct finding *finding) {
    const struct elf_file *file = finding->piece_count ? object_binary(object) : NULL;
    for (size_t i = 0; file && i < finding->piece_count; i++) {
        uint8_t code[CODE_PATTERN_BYTES] = {0};
        elf_file_copy(file, finding->pieces[i].start, code, sizeof code);
        if (code_returns_from_signal(code))
            return true;
    }
    return false;
}

static void do_job(void) {
    const struct binary *binary = job.answer.binary;
    struct object *object = object_open(job.fd, binary->path, binary->build_id);
    if (job.is_for_near_names)
        near_names_add(object, job.wanted.list[job.index].name, &job.near);
    for (size_t i = 0; !job.is_for_near_names && i < job.wanted.count; i++) {
        const struct wanted_function *function = &job.wanted.list[i];
        struct finding *finding = &job.answer.findings[i];
        finding->piece_count = function_search(object, function->name, &finding->pieces);
        finding->returns_from_signals = returns_from_signals(object, finding);
        if (function->begins_frame)
            finding->imports = imports_find(object, function->name);
    }
    object_close(object);
    is_done = true;
    loop_wake();
}

static void *work(void *unused) {
    (void)unused;
    for (;;)
        if (sem_wait(&has_job) == 0)
            do_job();
    return NULL;
}

/* Where no thread can be had, the rings have to wait. */
static void start_job(struct binary *binary, bool is_for_near_names, size_t index) {
    static bool has_thread;
    if (is_busy)
        return;
    is_busy = true;
    is_outdated = false;
    job = (struct job){.answer.binary = binary_use(binary),
                       .fd = binary_open_file(binary),
                       .wanted = wanted_functions,
                       .is_for_near_names = is_for_near_names,
                       .index = index,
                       .near = near_names[index]};
    pthread_t thread;
    has_thread = has_thread || (sem_init(&has_job, 0, 0) == 0 &&
                                budget_start_thread(work, NULL, STACK_BYTES, &thread) == 0);
    if (has_thread)
        sem_post(&has_job);
    else
        do_job();
}

const struct finding *function_finder_look_in(struct binary *binary) {
    const struct answer *answer = table_find(&answers, &binary);
    if (!answer)
        start_job(binary, false, 0);
    return answer ? answer->findings : NULL;
}

const struct near_names *function_finder_near_names(size_t index) {
    TABLE_FOR_EACH(const struct answer, answer, &answers) {
        if (!(answer->offered_names >> index & 1)) {
            start_job(answer->binary, true, index);
            return NULL;
        }
    }
    return is_busy ? NULL : &near_names[index];
}

static void release(const struct answer *answer) {
    for (size_t i = 0; i < MOST_WANTED_FUNCTIONS; i++) {
        free(answer->findings[i].pieces);
        free(answer->findings[i].imports.slots);
    }
    binary_release(answer->binary);
}

static void drop_unused_answers(void) {
    size_t unused_count = 0;
    TABLE_FOR_EACH(struct answer, answer, &answers) {
        if (answer->binary->users == 1 && ++unused_count > MOST_UNUSED_ANSWERS) {
            release(answer);
            table_remove(&answers, answer);
        }
    }
}

void function_finder_tend(void) {
    if (!atomic_exchange(&is_done, false))
        return;
    is_busy = false;
    if (!is_outdated && !job.is_for_near_names) {
        drop_unused_answers();
        *(struct answer *)table_add(&answers, &job.answer.binary, NULL) = job.answer;
        return;
    }
    struct answer *answer = is_outdated ? NULL : table_find(&answers, &job.answer.binary);
    if (answer) {
        answer->offered_names |= UINT32_C(1) << job.index;
        near_names[job.index] = job.near;
    }
    release(&job.answer);
}

void function_finder_forget(void) {
    TABLE_FOR_EACH(const struct answer, answer, &answers)
        release(answer);
    table_clear(&answers);
    memset(near_names, 0, sizeof near_names);
    is_outdated = true;
}

#include "preload/collector/commands/errand_requests.h"

#include "preload/collector/base/process_status.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

/* A floor that wrapped round would end heap sampling, so half its range is left to `set`. */
#define HIGHEST_NUDGED_FLOOR (UINT64_C(1) << 63)

struct errand_request errand_request_send(struct host *host, enum errand_kind kind) {
    static uint64_t last_ticket;
    struct errand_request request = {.kind = kind,
                                     .host_serial = host->serial,
                                     .ticket = ++last_ticket,
                                     .pid = host->pid,
                                     .program = xstrdup(host->image->program)};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        request.figures[figure] = FIGURE_UNKNOWN;
    if (kind == ERRAND_PURGE && host_is_in_procfs(host))
        request.figures[FIGURE_ANONYMOUS_BEFORE] = process_anonymous_bytes(host->pid);
    host->slot->mailbox.errands[kind].asked = request.ticket;
    host->slot->mailbox.has_mail = true;
    return request;
}

void errand_request_clear(struct errand_request *request) {
    free(request->program);
    free(request->allocator);
    *request = (struct errand_request){0};
}

static struct host *find_host(uint64_t serial) {
    FOR_EACH_HOST(host)
        if (host->serial == serial)
            return host;
    return NULL;
}

struct host *errand_request_host(const struct errand_request *request) {
    struct host *host = find_host(request->host_serial);
    return host && host->stage == HOST_RUNNING ? host : NULL;
}

/* Another allocator goes by the file that has its malloc. */
static const char *allocator_name(const struct host *host, enum allocator_kind kind) {
    if (kind == ALLOCATOR_GLIBC || kind == ALLOCATOR_JEMALLOC)
        return kind == ALLOCATOR_GLIBC ? "glibc" : "jemalloc";
    uint64_t address = host->channel->header->allocator.malloc_address;
    size_t number = place_module_number(address_space_locate(&host->space, address));
    return number ? lbasename(host->image->modules[number - 1]->binary->path) : "unknown";
}

static void take_answer(struct errand_request *request, struct host *host,
                        const struct errand *errand) {
    uint32_t outcome = errand->outcome;
    request->state = outcome == ERRAND_DONE        ? REQUEST_DONE
                     : outcome == ERRAND_FORBIDDEN ? REQUEST_FORBIDDEN
                     : outcome == ERRAND_UNSAFE    ? REQUEST_UNSAFE
                                                   : REQUEST_FAILED;
    int64_t *figures = request->figures, seen_before = figures[FIGURE_ANONYMOUS_BEFORE];
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        int64_t value = errand->figures[figure];
        figures[figure] = value < 0 ? FIGURE_UNKNOWN : value;
    }
    /* A confined host cannot read /proc. From here, what it did meanwhile counts too. */
    if (request->kind == ERRAND_PURGE && figures[FIGURE_ANONYMOUS_AFTER] == FIGURE_UNKNOWN &&
        host_is_in_procfs(host)) {
        figures[FIGURE_ANONYMOUS_BEFORE] = seen_before;
        figures[FIGURE_ANONYMOUS_AFTER] = process_anonymous_bytes(host->pid);
    }
}

void errand_request_check(struct errand_request *request) {
    if (request->state != REQUEST_PENDING)
        return;
    /* One that has just ended may have answered first. */
    struct host *host = find_host(request->host_serial);
    if (!host) {
        request->state = REQUEST_ENDED;
        return;
    }
    const struct errand *errand = &host->slot->mailbox.errands[request->kind];
    bool is_answered = errand->answered >= request->ticket;
    enum allocator_kind kind = host->channel->header->allocator.kind;
    if (!request->allocator && kind != ALLOCATOR_NOT_KNOWN_YET)
        request->allocator = xstrdup(allocator_name(host, kind));
    if (kind >= ALLOCATOR_OTHER)
        request->state = REQUEST_UNSUPPORTED;
    else if (is_answered)
        take_answer(request, host, errand);
    else if (host->stage != HOST_RUNNING)
        request->state = REQUEST_ENDED;
}

void errand_requests_nudge(const struct errand_request *requests, size_t count) {
    const struct channel *last = NULL;
    for (const struct errand_request *request = requests; request < requests + count; request++) {
        const struct host *host =
            request->state == REQUEST_PENDING ? errand_request_host(request) : NULL;
        if (!host || host->channel == last)
            continue;
        last = host->channel;
        if (last->header->controls.heap_floor < HIGHEST_NUDGED_FLOOR)
            last->header->controls.heap_floor += HEAP_FLOOR_STEP;
    }
}

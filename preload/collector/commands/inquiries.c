#include "preload/collector/commands/inquiries.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/commands/allocator_report.h"
#include "preload/collector/commands/process_facts.h"
#include "proto/array.h"

#include <stdlib.h>

/* Long enough for a server that wakes once a second, as memcached does. */
#define PATIENCE_NS (1200 * MILLISECOND_NS)
#define FIRST_REMINDER_NS (50 * MILLISECOND_NS)

enum { MOST_WAITING_CALLERS = 256 };

struct inquiry {
    enum errand_kind kind;
    bool with_environment;
    struct caller *caller; /* NULL once it is answered; a gc stays on for its pending hosts. */
    int64_t began_ns, reminder_age_ns;
    struct errand_request *requests;
    size_t count;
    struct inquiry *next;
};

static struct inquiry *inquiries; /* Oldest first. */
static size_t waiting_callers;

static void begin_item(const struct errand_request *request, struct reply *reply) {
    reply_item(reply, "hosts");
    reply_number(reply, "pid", request->pid);
    reply_text(reply, "program", request->program);
}

static void list_for_each(const struct inquiry *inquiry, struct reply *reply,
                          void (*list)(struct host *host, struct reply *reply)) {
    for (size_t i = 0; i < inquiry->count; i++) {
        struct host *host = errand_request_host(&inquiry->requests[i]);
        if (host)
            list(host, reply);
    }
}

static void describe_info(const struct inquiry *inquiry, struct reply *reply) {
    process_facts_describe_system(reply);
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct errand_request *request = &inquiry->requests[i];
        struct host *host = errand_request_host(request);
        begin_item(request, reply);
        if (host)
            process_facts_describe(host, reply);
        else
            reply_say(reply, "host %d: %s, which has ended", request->pid, request->program);
        allocator_report_figures(request, reply);
    }
    list_for_each(inquiry, reply, process_facts_list_groups);
    if (inquiry->with_environment)
        list_for_each(inquiry, reply, process_facts_list_environment);
}

/* It fails if no host has done it or still can. */
static void describe_gc(const struct inquiry *inquiry, struct reply *reply) {
    reply->failed = true;
    for (size_t i = 0; i < inquiry->count; i++) {
        const struct errand_request *request = &inquiry->requests[i];
        begin_item(request, reply);
        allocator_report_purge(request, reply);
        reply->failed &= request->state != REQUEST_DONE && request->state != REQUEST_PENDING;
    }
}

/* Keeps the pending purges, for the log. One serves all that were asked of a host. */
static void keep_for_log(struct inquiry *inquiry) {
    size_t kept = 0;
    for (size_t i = 0; i < inquiry->count; i++) {
        struct errand_request *request = &inquiry->requests[i];
        bool is_late = request->kind == ERRAND_PURGE && request->state == REQUEST_PENDING;
        struct host *host = is_late ? errand_request_host(request) : NULL;
        if (host && !host->has_late_purge) {
            host->has_late_purge = true;
            inquiry->requests[kept++] = *request;
        } else {
            errand_request_clear(request);
        }
    }
    inquiry->count = kept;
}

static void log_outcomes(struct inquiry *inquiry) {
    size_t kept = 0;
    for (size_t i = 0; i < inquiry->count; i++) {
        struct errand_request *request = &inquiry->requests[i];
        if (request->state == REQUEST_PENDING) {
            inquiry->requests[kept++] = *request;
            continue;
        }
        struct reply reply = {0};
        allocator_report_purge(request, &reply);
        caller_answer(&log_caller, &reply);
        struct host *host = errand_request_host(request);
        if (host)
            host->has_late_purge = false;
        errand_request_clear(request);
    }
    inquiry->count = kept;
}

static void answer(struct inquiry *inquiry) {
    struct reply reply = {0};
    (inquiry->kind == ERRAND_PURGE ? describe_gc : describe_info)(inquiry, &reply);
    caller_answer(inquiry->caller, &reply);
    inquiry->caller = NULL;
    waiting_callers--;
    keep_for_log(inquiry);
}

static void tend(struct inquiry *inquiry) {
    bool is_pending = false;
    for (size_t i = 0; i < inquiry->count; i++) {
        errand_request_check(&inquiry->requests[i]);
        is_pending |= inquiry->requests[i].state == REQUEST_PENDING;
    }
    int64_t age_ns = now_ns() - inquiry->began_ns;
    if (!inquiry->caller)
        log_outcomes(inquiry);
    else if (!is_pending || age_ns > PATIENCE_NS)
        answer(inquiry);
    /* A thread that was nudged may have been at no safe point after all. */
    if (age_ns >= inquiry->reminder_age_ns) {
        errand_requests_nudge(inquiry->requests, inquiry->count);
        inquiry->reminder_age_ns = 2 * age_ns;
    }
}

void inquiries_begin(const struct command *command, struct caller *caller) {
    if (waiting_callers == MOST_WAITING_CALLERS) {
        struct reply reply = {0};
        reply_fail(&reply, "%d info and gc commands are waiting already", MOST_WAITING_CALLERS);
        caller_answer(caller, &reply);
        return;
    }
    struct inquiry **link = &inquiries;
    while (*link)
        link = &(*link)->next;
    struct inquiry *inquiry = *link = XNEW(struct inquiry);
    *inquiry = (struct inquiry){.kind = command->verb == VERB_GC ? ERRAND_PURGE : ERRAND_MEASURE,
                                .with_environment = command->with_environment,
                                .caller = caller,
                                .began_ns = now_ns(),
                                .reminder_age_ns = FIRST_REMINDER_NS};
    waiting_callers++;
    FOR_EACH_HOST(host)
        if (host_is_picked(host, command->pid))
            ARRAY_APPEND(inquiry->requests, inquiry->count,
                         errand_request_send(host, inquiry->kind));
    errand_requests_nudge(inquiry->requests, inquiry->count);
}

void inquiries_tend(void) {
    for (struct inquiry **link = &inquiries, *inquiry; (inquiry = *link);) {
        tend(inquiry);
        if (inquiry->caller || inquiry->count) {
            link = &inquiry->next;
            continue;
        }
        *link = inquiry->next;
        free(inquiry->requests);
        free(inquiry);
    }
}

#include "preload/collector/windows/saved_scopes.h"

#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/functions/function_plans.h"
#include "preload/collector/hosts/intake.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/windows/windows.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

enum { MOST_ANNOUNCED = 10 }; /* More lines would bury the host's own messages. */

struct saved_scope {
    struct window window;
    struct host *host;
    uint64_t scope;
    struct tally *tally;
    struct saved_scope *next;
};

static struct saved_scope *saved_scopes;
static size_t open_count;

static bool has_room(const struct host *host, const char *name) {
    static bool is_reported;
    if (open_count < MOST_SAVED_AT_ONCE && host->unwritten_batches < MOST_UNWRITTEN_SAVES)
        return true;
    if (!is_reported)
        log_say(
            "scope %s is not saved, and others may not be: at most %d can be open and %d waiting "
            "to be written",
            name, MOST_SAVED_AT_ONCE, MOST_UNWRITTEN_SAVES);
    is_reported = true;
    return false;
}

void saved_scopes_prepare(struct host *host, const struct span_record *record) {
    static uint32_t last_number;
    const char *name = *record->text ? record->text : "unnamed";
    if (!record->event.address || !host_is_profiled(host) || !has_room(host, name))
        return;
    windows_expect_spans();
    kind_set kinds = (run.settings.profiles | 1u << KIND_TRACE) & ~(1u << KIND_THREADS);
    struct saved_scope *saved = XNEW(struct saved_scope);
    *saved = (struct saved_scope){.window = {.number = batch_next_number(),
                                             .opened_ns = host->record_ns,
                                             .is_saved_scope = true,
                                             .kinds = kinds},
                                  .host = host,
                                  .scope = record->event.address,
                                  .next = saved_scopes};
    saved_scopes = saved;
    open_count++;
    text_to_file_name_part(saved->window.file_name, name);
    saved->tally = window_add_tally(&saved->window, host, -1);
    saved->tally->saving = last_number = last_number % UINT32_MAX + 1;
    sampling_plan_apply();
}

void saved_scopes_tend(void) {
    FOR_EACH_HOST(host) {
        uint32_t ticket =
            host->stage == HOST_RUNNING ? host->slot->tickets_taken : host->ticket_read;
        if (ticket != host->ticket_read)
            intake_drain(host, false);
        host->ticket_read = ticket;
        if (host->slot->ticket_served != ticket && function_plans_are_settled(host)) {
            host->channel->header->servings++;
            channel_signal(&host->slot->ticket_served, ticket);
        }
    }
}

uint32_t saved_scopes_begin(struct host *host, uint64_t scope, uint32_t outer) {
    const struct saved_scope *own = saved_scopes;
    while (own && (own->host != host || own->scope != scope))
        own = own->next;
    if (!own)
        return 0;
    own->tally->began_ns = host->record_ns;
    for (const struct saved_scope *saved = saved_scopes; outer && saved; saved = saved->next)
        if (saved != own && tally_takes(saved->tally, &(struct span_marks){.saving = outer}))
            tally_take_inner_scope(saved->tally, own->tally->saving);
    return own->tally->saving;
}

static void write_files(struct saved_scope *saved, int64_t ended_ns) {
    static size_t written_count;
    struct batch *batch =
        batch_create(saved->window.file_name, saved->window.number, saved->window.kinds);
    batch->awaited_by = saved->host;
    batch->caller = ++written_count <= MOST_ANNOUNCED ? &log_caller : NULL;
    if (written_count == MOST_ANNOUNCED)
        reply_say(&batch->reply, "saved scopes after this one are not announced");
    saved->tally->ended_ns = ended_ns;
    window_take_tally(&saved->window, saved->host, batch);
    writer_submit(batch);
}

void saved_scopes_end(struct host *host, uint64_t scope) {
    for (struct saved_scope **link = &saved_scopes, *saved; (saved = *link);) {
        if (saved->host != host || (scope && saved->scope != scope)) {
            link = &saved->next;
            continue;
        }
        *link = saved->next;
        open_count--;
        write_files(saved, scope ? host->record_ns : 0);
        free(saved);
    }
}

bool saved_scopes_need(enum source source) {
    const struct saved_scope *saved = saved_scopes;
    while (saved && !kinds_need(saved->window.kinds, source))
        saved = saved->next;
    return saved != NULL;
}

#include "preload/collector/functions/function_plans.h"

#include "preload/collector/base/run.h"
#include "preload/collector/functions/function_finder.h"
#include "preload/collector/functions/wanted_functions.h"
#include "preload/collector/hosts/host.h"
#include "preload/collector/sampling/breakpoints.h"
#include "preload/unwind/cpu.h"
#include "proto/array.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct searched_module {
    const struct module *module;
    size_t number;
    const struct finding *findings;
};

/* A plan in the making. */
struct draft {
    struct host *host;
    struct searched_module *modules;
    size_t module_count;
    struct function_plan plan;
    struct host_functions functions;
};

static bool search_modules(struct draft *draft) {
    const struct host *host = draft->host;
    for (size_t i = 0; i < host->space.count && wanted_functions.count; i++) {
        size_t number = address_space_module_number(&host->space, i);
        const struct module *module = number ? host->image->modules[number - 1] : NULL;
        if (!module || module->is_profiler)
            continue;
        struct searched_module searched = {module, number, function_finder_look_in(module->binary)};
        if (!searched.findings)
            return false;
        ARRAY_APPEND(draft->modules, draft->module_count, searched);
    }
    return true;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_MODULE(searched, draft)                            \
    for (const struct searched_module *searched = (draft)->modules; \
         searched != (draft)->modules + (draft)->module_count; searched++)
// NOLINTEND(bugprone-macro-parentheses)

/* Why this host can have none; NULL if it can. */
static const char *breakpoints_obstacle(const struct host *host) {
    int error = perf_events_refusal() ? perf_events_refusal() : host->functions.breakpoints_error;
    if (run.settings.cpu_timer == CPU_TIMER_POSIX)
        return "cpu_timer is posix";
    if (!host->pid_is_ours || host->channel->ids_are_foreign)
        return "another PID namespace";
    if (error == BREAKPOINTS_UNHEEDED)
        return "a thread hits them with signals blocked";
    return error ? strerror(error) : NULL;
}

/* False, with a message, if it cannot have them. */
static bool add_breakpoints(struct draft *draft, size_t index) {
    struct wanted_function *function = &wanted_functions.list[index];
    struct host_functions *functions = &draft->functions;
    bool times_returns = functions->times_returns || !function->begins_frame;
    size_t count = functions->entry_count, room = MOST_BREAKPOINTS - times_returns;
    const char *obstacle = breakpoints_obstacle(draft->host);
    FOR_EACH_MODULE(searched, draft) {
        const struct finding *finding = &searched->findings[index];
        if (finding->returns_from_signals) /* Each hit would cause the next. */
            obstacle = "signal handlers return through it";
        for (size_t i = 0; i < finding->piece_count; i++) {
            if (!finding->pieces[i].is_entry || ++count > room)
                continue;
            struct entry_point *entry = &draft->plan.entries[count - 1];
            entry->address = functions->entries[count - 1] =
                searched->module->load_bias + finding->pieces[i].start;
            entry->function = function->id;
            entry->begins_frame = function->begins_frame;
            snprintf(entry->scope_name, SPAN_TEXT_SIZE, "%.*s", SPAN_TEXT_SIZE - 1, function->name);
        }
    }
    if (count == functions->entry_count || function->is_called_too_often)
        return false;
    if (!obstacle && count > room)
        obstacle = "too few debug registers are left";
    if (obstacle) {
        wanted_function_report_untimed(function, "%s can have no breakpoints for it (%s)",
                                       draft->host->image->program, obstacle);
        return false;
    }
    functions->entry_count = count;
    functions->times_returns = times_returns;
    return true;
}

/* A call through another module's slot would pass a canonical PLT stub's slot as well. */
static void add_slots(struct draft *draft, size_t index, bool only_plt_slots) {
    struct function_plan *plan = &draft->plan;
    FOR_EACH_MODULE(searched, draft) {
        const struct imports *imports = &searched->findings[index].imports;
        uint64_t bias = searched->module->load_bias;
        for (size_t i = 0; i < imports->slot_count && plan->slot_count < MOST_GOT_SLOTS; i++) {
            const struct import_slot *slot = &imports->slots[i];
            if (slot->is_plt_slot || !only_plt_slots)
                plan->slots[plan->slot_count++] = (struct got_slot){
                    bias + slot->address, bias + slot->relocation_address, slot->relocation_info};
        }
    }
}

/* Slots cost far less, so a breakpoint is only for calls that may pass none. */
static void plan_frames(struct draft *draft, size_t index) {
    struct wanted_function *function = &wanted_functions.list[index];
    bool is_imported = false, plt_is_canonical = false, takes_address = false;
    bool is_in_program = false;
    FOR_EACH_MODULE(searched, draft) {
        const struct finding *finding = &searched->findings[index];
        function->is_found |= finding->piece_count || finding->imports.is_imported;
        is_imported |= finding->imports.is_imported;
        plt_is_canonical |= finding->imports.plt_is_canonical;
        takes_address |= finding->imports.takes_address;
        is_in_program |= searched->module->is_program && finding->piece_count;
    }
    bool slots_suffice = is_imported && !is_in_program && (!takes_address || plt_is_canonical) &&
                         !draft->functions.slots_are_refused;
    if (!slots_suffice && add_breakpoints(draft, index))
        return;
    add_slots(draft, index, plt_is_canonical);
    if (!slots_suffice && is_imported)
        wanted_function_report_untimed(function, "%s has no one place for a breakpoint on it",
                                       draft->host->image->program);
}

static void plan_scopes(struct draft *draft, size_t index) {
    struct wanted_function *function = &wanted_functions.list[index];
    FOR_EACH_MODULE(searched, draft) {
        const struct finding *finding = &searched->findings[index];
        place base = (place)searched->number << PLACE_ADDRESS_BITS;
        uint64_t bias = searched->module->load_bias;
        function->is_found |= finding->piece_count > 0;
        for (size_t i = 0; i < finding->piece_count; i++)
            range_index_add(&draft->functions.scopes,
                            base | place_address(bias + finding->pieces[i].start),
                            base | place_address(bias + finding->pieces[i].end), function->id);
    }
    add_breakpoints(draft, index);
}

/* Entries that have not changed stay usable throughout. */
static void publish(const struct draft *draft) {
    static uint32_t last_version;
    struct function_plan *plan = &draft->host->slot->functions;
    size_t entry_count = draft->functions.entry_count, slot_count = draft->plan.slot_count;
    memcpy(plan->entries, draft->plan.entries, entry_count * sizeof *plan->entries);
    memcpy(plan->slots, draft->plan.slots, slot_count * sizeof *plan->slots);
    plan->entry_count = entry_count;
    plan->slot_count = slot_count;
    plan->names_any_function = wanted_functions.count > 0;
    plan->version = last_version = last_version % UINT32_MAX + 1;
    draft->host->channel->header->controls.functions_epoch = last_version;
}

bool function_plans_update(struct host *host) {
    struct host_functions *functions = &host->functions;
    if (!wanted_functions.revision || !host_is_profiled(host))
        return true;
    bool is_revised = functions->revision != wanted_functions.revision;
    if (is_revised && functions->had_obstacle) /* Other functions may fare better. */
        functions->breakpoints_error = 0;
    bool has_obstacle = breakpoints_obstacle(host);
    if (!is_revised && functions->space_version == host->space.version &&
        functions->had_obstacle == has_obstacle)
        return true;
    struct draft draft = {.host = host,
                          .functions = {host->space.version, wanted_functions.revision,
                                        functions->breakpoints_error, functions->slots_are_refused,
                                        has_obstacle, .has_started = true,
                                        .threads_are_behind = true}};
    bool is_searched = functions->has_started && search_modules(&draft);
    if (is_searched) {
        for (size_t i = 0; i < wanted_functions.count; i++)
            (wanted_functions.list[i].begins_frame ? plan_frames : plan_scopes)(&draft, i);
        range_index_sort(&draft.functions.scopes);
        range_index_free(&functions->scopes);
        *functions = draft.functions;
        publish(&draft);
    }
    free(draft.modules);
    return is_searched;
}

/* False if the request has to wait for room. */
static bool request_breakpoints(const struct host *host, struct host_thread *thread) {
    const struct host_functions *functions = &host->functions;
    struct thread_breakpoints *own = &thread->breakpoints;
    struct perf_request request =
        host_perf_request(host, (pid_t)thread->tid, own->signal ? own->signal : SIGURG);
    request.is_for_breakpoints = true;
    size_t count = functions->entry_count;
    memcpy(request.breakpoints, functions->entries, count * sizeof *request.breakpoints);
    if (functions->times_returns)
        memcpy(request.breakpoints + count, own->return_addresses,
               (MOST_BREAKPOINTS - count) * sizeof *request.breakpoints);
    if (!memcmp(own->sent, request.breakpoints, sizeof own->sent) &&
        (!count || own->sent_signal == own->signal))
        return true;
    if (!perf_events_request(&request) && !perf_events_refusal())
        return false;
    memcpy(own->sent, request.breakpoints, sizeof own->sent);
    own->sent_signal = own->signal;
    return true;
}

/* A thread that has not announced itself may have its sampling signal blocked. */
static bool update_threads(struct host *host) {
    if (!wanted_functions.revision || !host->functions.threads_are_behind)
        return true;
    TABLE_FOR_EACH(struct host_thread, thread, &host->threads)
        if (thread->cell && !request_breakpoints(host, thread))
            return false;
    host->functions.threads_are_behind = false;
    return true;
}

static void take_failures(void) {
    uint64_t serial;
    for (int error; (error = breakpoints_take_failure(&serial));)
        FOR_EACH_HOST(host)
            if (host->serial == serial)
                host->functions.breakpoints_error = error;
}

static bool update(struct host *host) {
    bool has_plan = function_plans_update(host);
    return update_threads(host) && has_plan;
}

/* Breakpoints that have failed meanwhile change the plan. */
bool function_plans_are_settled(struct host *host) {
    bool is_updated = update(host);
    if (!perf_events_are_settled() || !is_updated)
        return false;
    take_failures();
    return update(host);
}

void function_plans_tend(void) {
    if (!wanted_functions.revision)
        return;
    function_finder_tend();
    take_failures();
    bool are_settled = true;
    FOR_EACH_HOST(host)
        are_settled &= function_plans_are_settled(host);
    if (are_settled)
        wanted_functions_report();
}

void function_plans_meet_thread(struct host *host) {
    host->functions.has_started = host->functions.threads_are_behind = true;
}

void function_plans_take_request(struct host *host, const struct breakpoints_record *record) {
    struct host_thread *thread = host_thread_find(host, record->event.tid);
    if (!thread)
        return;
    thread->breakpoints.signal = record->event.address == SIGWINCH ? SIGWINCH : 0;
    for (size_t i = 0; i < MOST_BREAKPOINTS; i++) {
        uint64_t address = record->return_addresses[i];
        thread->breakpoints.return_addresses[i] = address >> USER_ADDRESS_BITS ? 0 : address;
    }
    host->functions.threads_are_behind = true;
}

void function_plans_take_slots_refused(struct host *host) {
    if (!host->functions.slots_are_refused)
        host->functions.revision = 0;
    host->functions.slots_are_refused = true;
}

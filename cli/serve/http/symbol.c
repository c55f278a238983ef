/* The route that names addresses, for a profile that has none. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/serve/http/live_code.h"
#include "cli/serve/http/query.h"
#include "cli/serve/http/routes.h"
#include "preload/control/text.h"
#include "proto/array.h"

struct lookup {
    uint64_t address;
    const char *name;
    bool is_ambiguous;
};

/* From malloc. */
static char *list_of_addresses(struct evhttp_request *request) {
    if (evhttp_request_get_command(request) != EVHTTP_REQ_POST)
        return xstrdup(query_whole(request));
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    size_t size = evbuffer_get_length(body);
    char *text = xcalloc(size + 1, 1);
    evbuffer_copyout(body, text, size);
    return text;
}

static struct lookup *parse_addresses(struct evhttp_request *request, size_t *count) {
    struct lookup *lookups = NULL;
    char *text = list_of_addresses(request), *end;
    *count = 0;
    for (char *rest = text, *word; (word = strsep(&rest, "+&\r\n"));) {
        struct lookup lookup = {.address = strtoull(word, &end, 0)};
        if (lookup.address && !*end)
            ARRAY_APPEND(lookups, *count, lookup);
    }
    free(text);
    return lookups;
}

/* Hosts that run different programs have different code at one address: then no name is better
 * than a wrong one. */
static void look_up_in(struct live_code *code, struct lookup *lookups, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct lookup *lookup = &lookups[i];
        const char *name = live_code_name(code, lookup->address);
        lookup->is_ambiguous |= name && lookup->name && strcmp(name, lookup->name) != 0;
        lookup->name = name ? name : lookup->name;
    }
}

static bool write_names(void *context, FILE *out) {
    struct exchange *exchange = context;
    size_t count, host_count;
    struct lookup *lookups = parse_addresses(exchange->request, &count);
    pid_t *hosts = exchange_hosts(exchange, &host_count);
    struct live_code *code = live_code_create();
    for (size_t i = 0; count && i < host_count; i++) {
        live_code_switch_to(code, hosts[i]);
        look_up_in(code, lookups, count);
    }
    fputs("num_symbols: 1\n", out);
    for (size_t i = 0; i < count; i++) {
        if (!lookups[i].name || lookups[i].is_ambiguous)
            continue;
        fprintf(out, "0x%" PRIx64 " ", lookups[i].address);
        text_print(out, lookups[i].name);
        fputc('\n', out);
    }
    live_code_destroy(code);
    free(hosts);
    free(lookups);
    return true;
}

void route_symbol(struct exchange *exchange) {
    exchange->content_type = TEXT_TYPE;
    exchange_reply_by_job(exchange, write_names);
}

/* The routes that say what the tree is: the index page, and a host's command line. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/complain.h"
#include "cli/report/output.h"
#include "cli/serve/http/routes.h"
#include "proto/format.h"

static const char page_head[] =
    "<!doctype html>\n"
    "<html lang=\"en\">\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n"
    "<title>" ROUTE_PREFIX "</title>\n"
    "<style>\n"
    ":root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }\n"
    "body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem }\n"
    "td { padding: 0.1rem 1.5rem 0.1rem 0; vertical-align: top }\n"
    "code { overflow-wrap: anywhere }\n"
    "</style>\n"
    "<h1>" ROUTE_PREFIX "</h1>\n";

static void print_escaped(FILE *out, const char *text) {
    char *printable = output_escape(text);
    char *escaped = evhttp_htmlescape(printable);
    fputs(escaped ? escaped : "", out);
    free(escaped);
    free(printable);
}

static void print_routes(FILE *out, pid_t pid) {
    fputs("<table>\n", out);
    for (const struct route *route = route_table; route->name; route++) {
        if (!route->description)
            continue;
        const char *query = route->link_query;
        fprintf(out, "<tr><td><a href=\"%s%s%s", route->name, *query ? "?" : "", query);
        if (pid)
            fprintf(out, "%spid=%d", *query ? "&amp;" : "?", pid);
        fprintf(out, "\">%s</a><td>%s\n", route->name, route->description);
    }
    fputs("</table>\n"
          "<p>Without <code>debug</code>, a profile is a file for <code>go tool pprof</code> or "
          "<code>prof top</code>. With <code>seconds=N</code>, it covers the next N seconds.\n",
          out);
}

static void print_hosts(FILE *out, const struct reply *status) {
    fputs("<h2>Processes</h2>\n<table>\n", out);
    for (size_t at = 0; (at = reply_next_item(status, at, "hosts"));) {
        long pid = reply_find_number(status, at, "pid");
        fprintf(out, "<tr><td><a href=\"?pid=%ld\">%ld</a><td><code>", pid, pid);
        print_escaped(out, reply_find(status, at, "command"));
        fputs("</code>\n", out);
    }
    fputs("</table>\n", out);
}

void route_index(struct exchange *exchange) {
    char *page;
    size_t size;
    FILE *out = open_memory_stream(&page, &size);
    fputs(page_head, out);
    if (exchange->pid)
        fprintf(out, "<p>Process %d alone. <a href=\"./\">Merge all processes</a>.\n",
                exchange->pid);
    else
        fputs("<p>All processes, merged.\n", out);
    print_routes(out, exchange->pid);
    print_hosts(out, &exchange->status.reply);
    fclose(out);
    exchange->content_type = HTML_TYPE;
    exchange_add_header(exchange, "Content-Security-Policy",
                        "default-src 'none'; style-src 'unsafe-inline'; img-src data:");
    exchange_reply(exchange, page, size);
    free(page);
}

/* In a job, because the read waits for the host's memory map. */
static bool write_command_line(void *exchange, FILE *out) {
    size_t count, capacity = 0;
    pid_t *hosts = exchange_hosts(exchange, &count);
    char path[32], *argument = NULL;
    snprintf(path, sizeof path, "/proc/%d/cmdline", hosts[0]);
    free(hosts);
    FILE *in = fopen(path, "re");
    if (!in)
        return complain("cannot read %s: %s", path, strerror(errno));
    for (bool is_first = true; getdelim(&argument, &capacity, '\0', in) > 0; is_first = false) {
        if (!is_first)
            fputc('\0', out);
        fputs(argument, out);
    }
    free(argument);
    fclose(in);
    return true;
}

void route_cmdline(struct exchange *exchange) {
    exchange->content_type = TEXT_TYPE;
    exchange_reply_by_job(exchange, write_command_line);
}

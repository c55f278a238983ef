/* The page of `prof report`, of the next few seconds. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/complain.h"
#include "cli/page/page.h"
#include "cli/serve/http/query.h"
#include "cli/serve/http/routes.h"
#include "proto/format.h"

enum { DEFAULT_REPORT_S = 5 };

static const enum kind report_kinds[] = {KIND_CPU,   KIND_WALL,  KIND_HEAP,
                                         KIND_MUTEX, KIND_BLOCK, KIND_SPANS};

/* Reports read files. One in memory leaves nothing behind when the job is killed. */
static bool load_view(struct view *view, enum kind kind, const struct reply *reply, char **path) {
    int fd = memfd_create(kind_table[kind].name, MFD_CLOEXEC);
    if (fd < 0 || write(fd, reply->data, reply->data_size) != (ssize_t)reply->data_size)
        return complain("cannot keep a profile in memory: %s", strerror(errno));
    *path = formatted("/proc/self/fd/%d", fd);
    return view_load(view, &(struct request){.profiles = {path, 1}, .kind = kind});
}

static bool write_report(void *context, FILE *out) {
    const struct exchange *exchange = context;
    struct window window = {XCNEWVEC(struct view, ARRAY_SIZE(report_kinds)), 0};
    char *paths[ARRAY_SIZE(report_kinds)] = {0};
    bool is_loaded = true;
    for (size_t i = 0; is_loaded && i < ARRAY_SIZE(report_kinds); i++) {
        enum kind kind = report_kinds[i];
        struct view *view = &window.views[window.count++];
        is_loaded = load_view(view, kind, &exchange->profiles[kind].reply, &paths[i]);
        /* As in an output folder, only a program that has spans has that kind. */
        if (is_loaded && kind == KIND_SPANS && !view->profile->sample_count)
            view_free(&window.views[--window.count]);
    }
    if (is_loaded)
        page_write(out, &window);
    window_free(&window);
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        free(paths[i]);
    return is_loaded;
}

static void reply_with_report(struct exchange *exchange) {
    exchange->content_type = HTML_TYPE;
    exchange_reply_by_job(exchange, write_report);
}

void route_report(struct exchange *exchange) {
    for (size_t i = 0; i < ARRAY_SIZE(report_kinds); i++)
        exchange_fetch(exchange, &exchange->profiles[report_kinds[i]], report_kinds[i],
                       query_whole_seconds_ns(exchange->request, DEFAULT_REPORT_S));
    exchange_then(exchange, reply_with_report);
}

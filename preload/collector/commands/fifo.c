#include "preload/collector/commands/fifo.h"

#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/commands/fifo_path.h"
#include "preload/collector/output/writer.h"
#include "preload/control/lines.h"

#include <string.h>
#include <unistd.h>

/* A shell may have opened the file that the FIFO replaced, and not yet written to it. */
#define REPLACED_FILE_PATIENCE_NS (2 * SECOND_NS)

enum { MOST_READS_AT_ONCE = 16 };

static char *path; /* NULL once there is to be no FIFO. */
static struct claimed_fifo fifo = {.fd = -1, .replaced_fd = -1};
static struct line_reader reader, replaced_reader;
static int64_t claimed_ns;
static bool has_more;

/* Returns false if there may be more. A read of 0 means that the last writer has gone. */
static bool read_lines(int fd, struct line_reader *lines) {
    for (int i = 0; i < MOST_READS_AT_ONCE && !writer_is_swamped(); i++) {
        char bytes[PIPE_BUF];
        ssize_t size = read(fd, bytes, sizeof bytes);
        if (size == 0)
            lines_finish(lines);
        if (size <= 0)
            return true;
        lines_feed(lines, bytes, size);
    }
    return false;
}

static void read_fifo(void *unused) {
    (void)unused;
    has_more = !read_lines(fifo.fd, &reader);
}

static void claim(void) {
    struct problem problem;
    if (!fifo_path_claim(path, &fifo, &problem)) {
        log_say("cannot use %s as the FIFO: %s; `prof ctl %u COMMAND` works without it", path,
                problem.text, run.address.first_pid);
        path = NULL;
        return;
    }
    /* A FIFO that libprof named is libprof's, even if a killed collector left it. */
    fifo.was_made |= !*run.settings.fifo;
    claimed_ns = now_ns();
    /* Edge-triggered: with no writer, a FIFO is for ever ready to say so. */
    loop_watch(fifo.fd, EPOLLIN | EPOLLET, read_fifo, NULL);
    if (fifo.replaced_fd >= 0)
        read_lines(fifo.replaced_fd, &replaced_reader);
}

static void release(void) {
    if (fifo.was_made && fifo_path_leads_to(path, &fifo))
        unlink(path);
    loop_close(&fifo.fd);
    loop_close(&fifo.replaced_fd);
    has_more = false;
}

void fifo_start(void (*obey)(void *unused, const char *line, const char *refusal)) {
    static char *chosen_path;
    reader.deliver = replaced_reader.deliver = obey;
    const char *setting = run.settings.fifo;
    if (!strcmp(setting, "off"))
        return;
    struct problem problem;
    path = chosen_path = *setting ? run_absolute_path(setting) : fifo_path_default(&problem);
    if (chosen_path)
        claim();
    else
        log_say("there is no FIFO: %s; set LIBPROF_FIFO to a path, or to off", problem.text);
}

void fifo_tend(bool tree_is_alive, bool is_thorough) {
    if (has_more)
        read_fifo(NULL);
    if (fifo.replaced_fd >= 0) {
        read_lines(fifo.replaced_fd, &replaced_reader);
        if (now_ns() - claimed_ns > REPLACED_FILE_PATIENCE_NS)
            loop_close(&fifo.replaced_fd);
    }
    bool is_open = fifo.fd >= 0;
    bool was_deleted = is_open && tree_is_alive && is_thorough && !fifo_path_leads_to(path, &fifo);
    if (is_open && (!tree_is_alive || was_deleted))
        release();
    if (path && fifo.fd < 0 && tree_is_alive)
        claim();
    if (was_deleted && path)
        log_say("the FIFO %s had been deleted, and was made again", path);
}

bool fifo_is_expecting(void) {
    return has_more || fifo.replaced_fd >= 0;
}

const char *fifo_path(void) {
    return fifo.fd >= 0 ? path : "";
}

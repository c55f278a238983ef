#include "cli/collectors.h"

#include "cli/complain.h"
#include "cli/remote.h"
#include "preload/control/quantity.h"
#include "preload/control/socket_name.h"
#include "preload/control/text.h"
#include "proto/array.h"
#include "proto/format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STATUS_PATIENCE_S = 3 };

/* Returns -1 unless the collector is this user's, or this user is root. */
static int send_line(uint64_t run_id, const char *line, int socket_flags, uid_t *owner) {
    struct sockaddr_un name;
    socklen_t length = socket_name(&name, run_id, CONTROL_SOCKET);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | socket_flags, 0);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){STATUS_PATIENCE_S, 0},
               sizeof(struct timeval));
    struct ucred peer = {0};
    char *request = concat(line, "\n", NULL);
    bool is_sent =
        connect(connection, (struct sockaddr *)&name, length) == 0 &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        (peer.uid == geteuid() || geteuid() == 0) &&
        send(connection, request, strlen(request), MSG_NOSIGNAL) == (ssize_t)strlen(request);
    free(request);
    *owner = peer.uid;
    if (is_sent)
        return connection;
    close(connection);
    return -1;
}

static bool receive(int connection, struct reply *reply) {
    FILE *in = fdopen(connection, "r");
    if (!in)
        xmalloc_failed(0);
    bool is_whole = reply_read(reply, in);
    int error = errno;
    fclose(in);
    errno = error;
    return is_whole;
}

static bool ask_status(struct collector *collector) {
    int connection = send_line(collector->run_id, "status", 0, &collector->uid);
    if (connection < 0)
        return false;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){STATUS_PATIENCE_S, 0},
               sizeof(struct timeval));
    errno = 0;
    if (receive(connection, &collector->status))
        return true;
    if (errno == EAGAIN)
        complain("a collector did not answer within %d s; it may be stopped", STATUS_PATIENCE_S);
    reply_clear(&collector->status);
    return false;
}

/* A connection is listed under its listener's name too, but without this flag. */
static bool parse_listener(const char *line, uint64_t *run_id) {
    const char *name = strstr(line, " @" SOCKET_NAME_PREFIX);
    if (!name || !strstr(line, " 00010000 "))
        return false;
    char *end;
    *run_id = strtoull(name + strlen(" @" SOCKET_NAME_PREFIX), &end, 16);
    return !strcmp(end, "." CONTROL_SOCKET "\n");
}

struct collector *collectors_find(size_t *count) {
    struct collector *collectors = NULL;
    size_t listed = *count = 0;
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets) {
        complain("cannot look for profiled programs: /proc/net/unix: %s", strerror(errno));
        return NULL;
    }
    for (char line[512]; fgets(line, sizeof line, sockets);) {
        struct collector collector = {0};
        bool is_new = parse_listener(line, &collector.run_id);
        for (size_t i = 0; i < listed; i++) /* The list may shift while it is read. */
            is_new &= collectors[i].run_id != collector.run_id;
        if (is_new)
            ARRAY_APPEND(collectors, listed, collector);
    }
    fclose(sockets);
    for (size_t i = 0; i < listed; i++)
        if (ask_status(&collectors[i]))
            collectors[(*count)++] = collectors[i];
    return collectors;
}

void collectors_free(struct collector *collectors, size_t count) {
    for (size_t i = 0; i < count; i++)
        reply_clear(&collectors[i].status);
    free(collectors);
}

size_t collector_next_host(const struct collector *collector, size_t position) {
    return reply_next_item(&collector->status, position, "hosts");
}

static pid_t pid_at(const struct collector *collector, size_t position) {
    return (pid_t)reply_find_number(&collector->status, position, "pid");
}

static bool has_host(const struct collector *collector, pid_t pid) {
    for (size_t host = 0; (host = collector_next_host(collector, host));)
        if (pid_at(collector, host) == pid)
            return true;
    return false;
}

/* Root talks to every user's collector, and any user can claim anything. */
static bool is_believable(const struct collector *collector, const char *path) {
    struct stat file;
    return collector->uid == geteuid() || (stat(path, &file) == 0 && file.st_uid == collector->uid);
}

static bool serves_pid(const struct collector *collector, pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    return has_host(collector, pid) && is_believable(collector, path);
}

static bool serves_fifo(const struct collector *collector, const char *path) {
    struct stat wanted, own;
    return stat(path, &wanted) == 0 && stat(reply_find(&collector->status, 0, "fifo"), &own) == 0 &&
           own.st_dev == wanted.st_dev && own.st_ino == wanted.st_ino &&
           collector_next_host(collector, 0) && is_believable(collector, path);
}

static kind_set unnamed_windows_kinds(const struct reply *status) {
    kind_set kinds = 0;
    struct problem unused;
    for (size_t window = 0; (window = reply_next_item(status, window, "windows"));)
        if (!strcmp(reply_find(status, window, "is_named"), "0"))
            kinds_parse(reply_find(status, window, "kinds"), &kinds, &unused);
    return kinds;
}

static bool explain_absence(const char *text, pid_t pid) {
    if (pid)
        return complain("process %d is not being profiled, or is another user's; `prof ps` lists "
                        "those that are",
                        pid);
    if (remote_is_grpc(text))
        return complain("%s is a server; this command runs beside the program, and needs a pid or "
                        "a control FIFO",
                        text);
    if (access(text, F_OK))
        return complain("%s: %s; a target is a pid or a control FIFO", text, strerror(errno));
    return complain("%s is not the FIFO of a running profiled program; `prof ps` lists those",
                    text);
}

bool target_find(const char *text, struct target *target) {
    int64_t number;
    pid_t pid = quantity_parse(QUANTITY_COUNT, text, &number) && number <= INT32_MAX ? number : 0;
    size_t count;
    struct collector *collectors = collectors_find(&count);
    bool is_found = false;
    for (size_t i = 0; i < count && !is_found; i++) {
        const struct collector *collector = &collectors[i];
        if ((is_found = pid ? serves_pid(collector, pid) : serves_fifo(collector, text)))
            *target = (struct target){collector->run_id, pid,
                                      pid_at(collector, collector_next_host(collector, 0)),
                                      unnamed_windows_kinds(&collector->status)};
    }
    collectors_free(collectors, count);
    return is_found || explain_absence(text, pid);
}

char *fetch_line(enum kind kind, int64_t duration_ns, pid_t pid) {
    char time[QUANTITY_TEXT_SIZE] = "";
    if (duration_ns)
        quantity_format(QUANTITY_NANOSECONDS, duration_ns, time);
    return formatted("fetch %s %s pid=%d", kind_table[kind].name, time, pid);
}

int target_send(const struct target *target, const char *line) {
    uid_t unused;
    int connection = send_line(target->run_id, line, 0, &unused);
    if (connection < 0)
        complain("the program has just ended");
    return connection;
}

int target_send_without_waiting(const struct target *target, const char *line) {
    uid_t unused;
    return send_line(target->run_id, line, SOCK_NONBLOCK, &unused);
}

bool target_has_ended(const struct target *target) {
    int connection = target_send_without_waiting(target, "");
    if (connection >= 0)
        close(connection);
    return connection < 0 && errno == ECONNREFUSED;
}

bool target_receive(int connection, struct reply *reply) {
    return receive(connection, reply) || complain("the collector ended without answering");
}

void reply_show(const struct reply *reply, FILE *out) {
    for (size_t i = 0; i < reply->count; i++) {
        const struct reply_entry *entry = &reply->entries[i];
        bool is_said = entry->part == REPLY_SAY;
        if (reply->failed && (is_said || !strcmp(entry->key, "error"))) {
            complain("%s", entry->value);
        } else if (is_said) {
            text_print(out, entry->value);
            fputc('\n', out);
        }
    }
}

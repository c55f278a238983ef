#include "preload/collector/commands/control_socket.h"

#include "preload/collector/base/listener.h"
#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/commands/commands.h"
#include "preload/control/lines.h"
#include "preload/control/socket_name.h"
#include "proto/format.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IDLE_PATIENCE_NS (10 * SECOND_NS)

enum { MOST_CLIENTS = 128 };

struct client {
    struct caller caller; /* First, so that a caller is its client. */
    enum { READING, WAITING, WRITING, DONE } stage;
    int fd;
    int64_t active_ns;
    struct line_reader reader;
    char *output;
    size_t output_size, output_sent;
    struct client *next;
};

static struct client *clients;
static size_t client_count;

static void hang_up(struct client *client) {
    loop_close(&client->fd);
    client->stage = DONE;
}

static void send_reply(void *context) {
    struct client *client = context;
    ssize_t sent = send(client->fd, client->output + client->output_sent,
                        client->output_size - client->output_sent, MSG_NOSIGNAL);
    if (sent > 0) {
        client->output_sent += sent;
        client->active_ns = now_ns();
    }
    if (client->output_sent == client->output_size || (sent < 0 && errno != EAGAIN))
        hang_up(client);
    else
        loop_watch(client->fd, EPOLLOUT, send_reply, client);
}

static void answer(struct caller *caller, const struct reply *reply) {
    struct client *client = (struct client *)caller;
    FILE *out = open_memory_stream(&client->output, &client->output_size);
    reply_write(reply, out);
    fclose(out);
    client->stage = WRITING;
    client->active_ns = now_ns();
    send_reply(client);
}

static void obey(void *context, const char *line, const char *refusal) {
    struct client *client = context;
    if (client->stage != READING)
        return;
    client->stage = WAITING;
    commands_run(&client->caller, line, refusal);
}

static void read_request(void *context) {
    struct client *client = context;
    char bytes[LONGEST_LINE];
    ssize_t size = 0;
    while (client->stage <= WAITING && (size = read(client->fd, bytes, sizeof bytes)) > 0)
        lines_feed(&client->reader, bytes, size);
    if (client->stage > WAITING || (size < 0 && errno == EAGAIN))
        return;
    lines_finish(&client->reader);
    if (client->stage == READING)
        hang_up(client);
    else if (client->stage == WAITING)
        commands_end_fetches(&client->caller);
}

static void accepted(int connection, struct ucred peer) {
    if ((peer.uid != geteuid() && peer.uid != 0) || client_count == MOST_CLIENTS) {
        close(connection);
        return;
    }
    struct client *client = XNEW(struct client);
    *client = (struct client){.caller = {answer, .takes_profiles = true},
                              .fd = connection,
                              .active_ns = now_ns(),
                              .reader = {.deliver = obey, .context = client},
                              .next = clients};
    clients = client;
    client_count++;
    loop_watch(connection, EPOLLIN | EPOLLET, read_request, client);
}

static struct listener listener = {.accepted = accepted};

void control_socket_start(void) {
    struct sockaddr_un name;
    socklen_t length = socket_name(&name, run.address.run_id, CONTROL_SOCKET);
    listener.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener.fd < 0 || bind(listener.fd, (struct sockaddr *)&name, length) ||
        listen(listener.fd, SOMAXCONN))
        log_say("prof will not find this program: cannot listen: %s", strerror(errno));
    else
        listener_watch(&listener);
}

void control_socket_tend(void) {
    for (struct client **link = &clients, *client; (client = *link);) {
        if (client->stage != WAITING && now_ns() - client->active_ns > IDLE_PATIENCE_NS)
            hang_up(client);
        if (client->stage != DONE) {
            link = &client->next;
            continue;
        }
        *link = client->next;
        client_count--;
        free(client->output);
        free(client);
    }
}

bool control_socket_is_busy(void) {
    const struct client *client = clients;
    while (client && client->stage != WAITING && client->stage != WRITING)
        client = client->next;
    return client != NULL;
}

#include "preload/recorder/command_client.h"

#include "preload/control/command.h"
#include "preload/control/socket_name.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/tree.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#define STALL_PATIENCE_NS (2 * SECOND_NS)
#define LONGEST_WAIT_NS (60 * SECOND_NS)

enum { CHECK_MS = 100 };

/* Reads the form that control/reply.h describes, a byte at a time. */
struct reader {
    char *text;
    size_t size, length;
    char start[sizeof "failed"]; /* Of the line. */
    size_t column;
    bool is_escaped, has_ended, is_done;
};

static void add(struct reader *reader, char letter) {
    if (reader->length + 1 < reader->size) {
        reader->text[reader->length++] = letter;
        reader->text[reader->length] = '\0';
    }
}

static bool fail(struct reader *reader, const char *reason) {
    for (reader->length = 0; *reason; reason++)
        add(reader, *reason);
    return false;
}

static void read_byte(struct reader *reader, char byte) {
    bool is_said = !strncmp(reader->start, "say ", strlen("say "));
    if (byte == '\n') {
        reader->is_done = !strcmp(reader->start, "done");
        reader->has_ended = reader->is_done || !strcmp(reader->start, "failed");
        memset(reader->start, 0, sizeof reader->start);
        reader->column = 0;
        return;
    }
    if (is_said && reader->column == strlen("say ") && reader->length)
        add(reader, '\n');
    if (reader->column < sizeof reader->start - 1)
        reader->start[reader->column] = byte;
    reader->column++;
    if (is_said && (reader->is_escaped || byte != '\\'))
        add(reader, reader->is_escaped && byte == 'n' ? '\n' : byte);
    reader->is_escaped = !reader->is_escaped && byte == '\\';
}

static bool read_reply(long connection, struct reader *reader) {
    const struct channel_header *header = membership_header();
    uint32_t progress = header->progress;
    uint64_t began_ns = monotonic_ns(), moved_ns = began_ns;
    while (!reader->has_ended) {
        char bytes[256];
        long size = kernel_call(SYS_recvfrom, connection, (long)bytes, sizeof bytes);
        for (long i = 0; i < size && !reader->has_ended; i++)
            read_byte(reader, bytes[i]);
        if (size > 0)
            continue;
        if (size != -EAGAIN)
            return fail(reader, "the collector gave no reply; it takes commands only from the user "
                                "that started the program");
        uint64_t now_ns = monotonic_ns();
        moved_ns = progress == header->progress ? moved_ns : now_ns;
        progress = header->progress;
        if (now_ns - moved_ns > STALL_PATIENCE_NS || now_ns - began_ns > LONGEST_WAIT_NS)
            return fail(reader,
                        "the collector has not replied yet; the command may still be carried out");
        kernel_call(SYS_poll, (long)&(struct pollfd){(int)connection, POLLIN, 0}, 1, CHECK_MS);
    }
    return reader->is_done;
}

/* Once a collector has gone, anyone can take its socket's name. */
static bool reach_collector(long connection) {
    const struct tree_address *address = tree_joined_address();
    struct sockaddr_un name;
    socklen_t length = socket_name(&name, address->run_id, CONTROL_SOCKET),
              size = sizeof(struct ucred);
    struct ucred peer = {0};
    return !kernel_call(SYS_connect, connection, (long)&name, length) &&
           !kernel_call(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, (long)&peer,
                        (long)&size) &&
           (peer.uid == address->uid || peer.pid == (pid_t)address->collector_pid);
}

static bool converse(long connection, const char *line, size_t length, struct reader *reader) {
    if (connection < 0 || !reach_collector(connection))
        return fail(reader, "the collector cannot be reached");
    kernel_call(SYS_sendto, connection, (long)line, (long)length, MSG_NOSIGNAL);
    kernel_call(SYS_sendto, connection, (long)"\n", 1, MSG_NOSIGNAL);
    return read_reply(connection, reader);
}

bool command_client_run(const char *line, char *reply, size_t size) {
    struct reader reader = {reply, .size = reply ? size : 0};
    if (reader.size)
        *reply = '\0';
    size_t length = line ? strcspn(line, "\r\n") : 0;
    if (!length || line[length + strspn(line + length, "\r\n")] || length > LONGEST_LINE)
        return fail(&reader, "give one command, on one line of at most 4096 bytes");
    if (!membership_slot())
        return fail(&reader, "this process is not being profiled");
    long connection = kernel_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool is_done = converse(connection, line, length, &reader);
    if (connection >= 0)
        kernel_call(SYS_close, connection);
    return is_done;
}

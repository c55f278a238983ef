#include "preload/recorder/requests.h"

#include "preload/control/settings.h"
#include "preload/recorder/connections.h"
#include "preload/recorder/spans.h"
#include "preload/recorder/thread.h"

#include <string.h>

#define LOAD(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)

static THREAD_LOCAL struct {
    struct connection *connection; /* That it last read or wrote. */
    uint64_t request;
    bool is_inside;
    uint64_t outer_scope; /* The program's own, which it goes back to. */
    bool has_vforked;
} self;

bool requests_may_watch(void) {
    if (UNLIKELY(self.has_vforked)) {
        if (membership_is_borrowed())
            return false;
        self.has_vforked = false;
    }
    return membership_slot();
}

void requests_before_vfork(void) {
    self.has_vforked = true;
}

void requests_forget_parent(void) {
    memset(&self, 0, sizeof self);
    connections_forget_parent();
}

/* NULL once its request has ended. */
static struct connection *own_connection(void) {
    struct connection *connection = self.connection;
    return connection && LOAD(connection->request) == self.request ? connection : NULL;
}

void requests_leave(void) {
    if (!self.is_inside)
        return;
    struct connection *connection = own_connection();
    uint64_t scope = spans_current_scope();
    if (connection) {
        connection->inner_scope = scope == self.request ? 0 : scope;
        connection->inner_tid = thread_id();
    }
    self.is_inside = false;
    /* After a request has ended, the program may have begun a scope that is no part of it. */
    if (connection || !scope || scope == self.request)
        spans_attach(self.outer_scope);
}

static void note_entry(struct connection *connection, uint64_t request) {
    self.connection = connection;
    self.request = request;
    self.is_inside = true;
}

static uint64_t inner_scope(const struct connection *connection) {
    return connection && connection->inner_tid == thread_id() ? connection->inner_scope : 0;
}

/* A scope that the program has begun inside the request is not disturbed, or is taken up again. */
static void enter(struct connection *connection, uint64_t request) {
    if (!self.is_inside || self.request != request) {
        requests_leave();
        self.outer_scope = spans_current_scope();
        spans_attach(inner_scope(connection));
        if (!spans_current_scope())
            spans_attach(request);
    }
    note_entry(connection, request);
}

static void end_request(struct connection *connection) {
    uint64_t request = LOAD(connection->request);
    STORE(connection->request, 0);
    spans_confirm_end(request);
}

static uint64_t begin_request(struct connection *connection, const char *name, size_t name_size) {
    char marked[1 + REQUEST_NAME_SIZE] = {REQUEST_MARK};
    memcpy(marked + 1, name, strnlen(name, name_size - 1));
    requests_leave();
    end_request(connection);
    self.outer_scope = spans_current_scope();
    uint64_t request = spans_begin_scope(marked, false);
    connection->inner_tid = 0;
    STORE(connection->is_answered, false);
    STORE(connection->request, request);
    if (request)
        note_entry(connection, request);
    return request;
}

static uint64_t begin_by_socket(struct connection *connection) {
    return begin_request(connection, connection->label.text, sizeof connection->label.text);
}

static bool awaits_answer(const struct connection *connection) {
    return connection && LOAD(connection->request) && !LOAD(connection->is_answered);
}

static bool may_be_http(const struct connection *connection) {
    return LOAD(controls->requests) % REQUESTS_CHANGE == REQUESTS_HTTP && !connection->is_tunnel;
}

static bool has_more_to_read(const struct connection *connection) {
    if (!may_be_http(connection) || connection->http.place == HTTP_LOST || connection->is_pipelined)
        return awaits_answer(connection);
    return LOAD(connection->request) && http_stream_is_in_request(&connection->http);
}

void requests_before_read(int fd) {
    struct connection *connection = connection_find(fd);
    if (connection && has_more_to_read(connection))
        enter(connection, LOAD(connection->request));
    else if (connection)
        requests_leave();
}

static size_t follow(struct http_stream *stream, struct transfer transfer) {
    size_t left = transfer.size, begun = 0;
    for (size_t i = 0; transfer.pieces && i < transfer.piece_count && left; i++) {
        size_t size = transfer.pieces[i].iov_len < left ? transfer.pieces[i].iov_len : left;
        begun += http_stream_read(stream, transfer.pieces[i].iov_base, size);
        left -= size;
    }
    http_stream_read(stream, NULL, left);
    return begun;
}

static void read_http(struct connection *connection, struct transfer transfer) {
    /* A copy, which another reader of the same connection cannot change under the parser. */
    struct http_stream stream = connection->http;
    bool is_new_turn = !awaits_answer(connection);
    if (is_new_turn && stream.place == HTTP_LOST)
        stream.place = HTTP_BETWEEN;
    bool was_in_batch = connection->is_pipelined && http_stream_is_in_request(&stream);
    size_t count = was_in_batch || stream.place == HTTP_IN_LINE;
    count += follow(&stream, transfer);
    connection->http = stream;

    if (!is_new_turn || (!count && stream.place != HTTP_LOST)) {
        if (LOAD(connection->request))
            enter(connection, LOAD(connection->request));
        return;
    }
    connection->is_pipelined = was_in_batch || count > 1;
    if (connection->is_pipelined || stream.place == HTTP_LOST) {
        begin_by_socket(connection);
    } else if (stream.place == HTTP_IN_LINE) {
        end_request(connection); /* The next begins once it has a name. */
    } else {
        begin_request(connection, stream.line.name, sizeof stream.line.name);
        connection->is_tunnel = !strcmp(stream.line.name, "CONNECT");
    }
}

void requests_after_read(int fd, struct transfer transfer) {
    struct connection *connection =
        transfer.size > 0 ? connection_discover(fd, own_connection()) : connection_find(fd);
    if (!connection)
        return;
    if (transfer.size > 0 && may_be_http(connection))
        read_http(connection, transfer);
    else if (awaits_answer(connection))
        enter(connection, LOAD(connection->request));
    else if (transfer.size > 0)
        begin_by_socket(connection);
}

struct pending_write requests_before_write(int fd) {
    const struct connection *own = own_connection();
    struct connection *connection = own ? connection_discover(fd, own) : connection_find(fd);
    if (!connection)
        return (struct pending_write){0};
    uint64_t request = LOAD(connection->request);
    if (!request && connection->http.place == HTTP_IN_LINE) { /* The server has heard enough. */
        connection->http.place = HTTP_LOST;
        request = begin_by_socket(connection);
    }
    if (!request)
        return (struct pending_write){0};
    enter(connection, request);
    /* Now, because another thread may read the next request before this call has returned. */
    bool is_first = !LOAD(connection->is_answered);
    STORE(connection->is_answered, true);
    return (struct pending_write){connection, request, is_first};
}

/* The last digit of a status from 100 to 109, after which there is more to come; or else 0. */
static char interim_status(struct transfer transfer) {
    static const char example[] = "HTTP/1.1 10x";
    size_t size = sizeof example - 1;
    if (!transfer.pieces || !transfer.piece_count || (size_t)transfer.size < size ||
        transfer.pieces->iov_len < size)
        return 0;
    const char *start = transfer.pieces->iov_base;
    return memcmp(start, example, size - 1) ? 0 : start[size - 1];
}

void requests_after_write(struct pending_write write, struct transfer transfer) {
    struct connection *connection = write.connection;
    if (!connection)
        return;
    if (transfer.size > 0)
        spans_end_scope_provisionally(write.request);
    if (!write.is_first || LOAD(connection->request) != write.request)
        return;
    char status = transfer.size > 0 && may_be_http(connection) ? interim_status(transfer) : 0;
    if (status == '1') /* Switching Protocols */
        connection->is_tunnel = true;
    else if (status || transfer.size <= 0)
        STORE(connection->is_answered, false);
}

void requests_before_wait(bool is_for_many) {
    if (is_for_many || (!awaits_answer(own_connection()) && spans_current_scope() == self.request))
        requests_leave();
}

void requests_after_wait(void) {
    struct connection *connection = own_connection();
    if (awaits_answer(connection) || inner_scope(connection))
        enter(connection, self.request);
}

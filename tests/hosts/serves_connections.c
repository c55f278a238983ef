/* Serves itself over loopback amid all that could trip a watcher of connections. */
#include "filters.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/uio.h>

static int listener, client, server;
static struct sockaddr_in address;

static void connect_anew(void) {
    client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!connect(client, (struct sockaddr *)&address, sizeof address));
    CHECK((server = accept(listener, NULL, NULL)) >= 0);
}

static void pass(int from, int to, const char *text) {
    char room[64];
    ssize_t size = (ssize_t)strlen(text);
    errno = EDOM;
    CHECK(write(from, text, size) == size && read(to, room, sizeof room) == size);
    CHECK(errno == EDOM && !memcmp(room, text, size));
}

#define ASK(path) pass(client, server, "GET " path " HTTP/1.1\r\n\r\n")
#define ANSWER() pass(server, client, "HTTP/1.1 200 OK\r\n\r\n")

static void give_bad_arguments(void) {
    void *volatile wild = (void *)8;
    CHECK(writev(server, wild, 1) < 0 && errno == EFAULT);
    CHECK(readv(server, wild, 1) < 0 && errno == EFAULT);
    CHECK(sendmsg(server, wild, 0) < 0 && errno == EFAULT);
    CHECK(recvmsg(server, wild, 0) < 0 && errno == EFAULT);
    CHECK(poll(wild, 1, 0) < 0 && errno == EFAULT);
    CHECK(write(-1, "", 1) < 0 && write(0x7fffffff, "", 1) < 0 && errno == EBADF);
    CHECK(close(-1) < 0 && dup(-1) < 0 && errno == EBADF);
}

static void close_all_in_vfork_child(void) {
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (!child) {
        close(server); // NOLINT(clang-analyzer-unix.Vfork)
        closefrom(3);
        _exit(0);
    }
    CHECK(wait_status(child) == 0);
}

static void serve_in_handler(int number) {
    (void)number;
    ASK("/handler");
    ANSWER();
}

static void *read_for_ever(void *unused) {
    char byte;
    recv(server, &byte, 1, 0);
    return unused;
}

int main(void) {
    socklen_t size = sizeof address;
    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1));
    CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
    connect_anew();

    ASK("/work");
    give_bad_arguments();
    close_all_in_vfork_child();
    churn_for_ms(200);
    ANSWER();

    signal(SIGUSR1, serve_in_handler);
    raise(SIGUSR1);
    pthread_t reader = start_thread(read_for_ever, NULL);
    CHECK(!pthread_cancel(reader) && join_thread(reader) == PTHREAD_CANCELED);

    struct sock_filter rules[] = {LOAD_CALL, ON(getsockopt, KILL_PROCESS),
                                  ON(getsockname, KILL_PROCESS), OTHERWISE(ALLOW)};
    INSTALL(rules, 0);
    connect_anew();
    ASK("/confined");
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pass(ends[0], ends[1], "of unknown origin");
    ANSWER();
    puts("ok");
}

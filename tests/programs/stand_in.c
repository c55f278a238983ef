/* The ./app, ./game, ./words and ./server of the manual, with the functions that it names.
 * Started as `server`, it answers HTTP on ./server.sock: it works for /search, and ends at /quit.
 * By any other name it works once. */
#include "tests/programs/clocks.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { FRAMES = 500, FRAME_NS = MILLISECOND / 2, BYTES = 64 << 10 };

void SDL_RenderPresent(void);

static pthread_mutex_t counts_lock = PTHREAD_MUTEX_INITIALIZER;
static char source[BYTES], copy[BYTES];
static void *volatile leaked;

DISTINCT static void checksum(size_t size) {
    for (int i = 0; i < 8; i++) {
        memcpy(copy, source, size);
        __asm__ volatile("" : : "r"(copy), "r"(source) : "memory");
    }
}

DISTINCT static void parse_header(void) {
    for (int64_t until_ns = thread_cpu_ns() + FRAME_NS; thread_cpu_ns() < until_ns;)
        checksum(BYTES);
}

DISTINCT static void is_stop_word(void) {
    leaked = malloc(BYTES);
    parse_header();
}

DISTINCT static void *count_line(void *unused) {
    pthread_mutex_lock(&counts_lock);
    pthread_mutex_unlock(&counts_lock);
    return unused;
}

DISTINCT static void work(void) {
    pthread_t waiter;
    pthread_mutex_lock(&counts_lock);
    pthread_create(&waiter, NULL, count_line, NULL);
    for (int frame = 0; frame < FRAMES; frame++) {
        SDL_RenderPresent();
        is_stop_word();
    }
    while (__atomic_load_n(&counts_lock.__data.__lock, __ATOMIC_RELAXED) != 2) /* Is awaited. */
        sleep_ms(1);
    pthread_mutex_unlock(&counts_lock);
    pthread_join(waiter, NULL);
}

static int serve(void) {
    const struct sockaddr_un address = {AF_UNIX, "server.sock"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(address.sun_path);
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) || listen(listener, 8))
        return 1;
    for (;;) {
        char request[1024] = "";
        int connection = accept(listener, NULL, NULL);
        if (connection < 0 || read(connection, request, sizeof request - 1) < 0)
            return 1;
        if (strstr(request, "/search"))
            work();
        dprintf(connection, "HTTP/1.1 204 No Content\r\n\r\n");
        close(connection);
        if (strstr(request, "/quit"))
            return 0;
    }
}

int main(void) {
    if (!strcmp(program_invocation_short_name, "server"))
        return serve();
    work();
    return 0;
}

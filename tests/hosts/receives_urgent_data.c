/* Like an FTP server, a program learns of TCP urgent data from the kernel's SIGURG. */
#include "signals.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

static void on_urgent(int number) {
    handled++;
}

int main(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1));
    CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
    CHECK(!connect(client, (struct sockaddr *)&address, size));
    CHECK(!setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    int server = accept(listener, NULL, NULL);
    CHECK(!fcntl(server, F_SETOWN, getpid()) && signal(SIGURG, on_urgent) == SIG_DFL);

    for (int sent = 1; !has_used_ms(500); sent++) {
        char byte;
        CHECK(send(client, "!", 1, MSG_OOB) == 1);
        do
            churn_for_ms(2);
        while (handled < sent && !has_used_ms(10000));
        CHECK(handled == sent && recv(server, &byte, 1, MSG_OOB) == 1 && byte == '!');
    }
    puts("ok");
    return 0;
}

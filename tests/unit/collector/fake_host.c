#include "tests/unit/collector/fake_host.h"

#include "preload/collector/run.h"
#include "preload/collector/windows.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 4, MOST_BINARIES = 16 };

static struct binary binaries[MOST_BINARIES];

struct binary *__wrap_binary_get(const struct module_record *module, pid_t pid) {
    (void)pid;
    struct binary *binary = binaries;
    while (binary->path && strcmp(binary->path, module->path) != 0 &&
           binary < &binaries[MOST_BINARIES - 1])
        binary++;
    if (!binary->path)
        *binary = (struct binary){xstrdup(module->path), .object = object_open(-1, "", "")};
    binary->users++;
    return binary;
}

void __wrap_binary_release(struct binary *binary) {
    if (!binary->users--)
        abort();
}

void __wrap_perf_events_request(const void *request) {
    (void)request;
    abort();
}

static struct channel *the_channel(void) {
    static struct channel_header header;
    static struct channel channel = {&header, .slot_count = SLOTS, .users = 1, .fd = -1};
    if (channel.fd < 0 && ((channel.fd = memfd_create("fake-channel", 0)) < 0 ||
                           ftruncate(channel.fd, (off_t)slot_offset(SLOTS))))
        abort();
    return &channel;
}

struct host *fake_host_create(void) {
    static struct window window;
    settings_load(&run.settings, (char *[]){NULL}, NULL);
    run.tick_ns = 4 * MILLISECOND_NS;
    struct image *image = image_create(&(struct join_message){.program = "fake"});
    struct host *host = host_create(the_channel(), 0, image);
    image_release(image);
    host->stage = HOST_RUNNING;
    host->totals->next = tally_create(&window, ~0u, -1);
    return host;
}

void fake_hosts_destroy(void) {
    while (hosts)
        host_destroy(hosts);
    for (struct binary *binary = binaries; binary < binaries + MOST_BINARIES; binary++) {
        if (binary->users)
            abort();
        object_close(binary->object);
        free(binary->path);
        *binary = (struct binary){0};
    }
}

#include "tests/unit/collector/fake_host.h"

#include "preload/collector/base/run.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/windows/saved_scopes.h"
#include "preload/collector/windows/windows.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 4, MOST_BINARIES = 16 };

static struct binary *binaries[MOST_BINARIES];

struct binary *__wrap_binary_get(const struct module_record *module, pid_t pid) {
    (void)pid;
    size_t i = 0;
    while (i < MOST_BINARIES - 1 && binaries[i] && strcmp(binaries[i]->path, module->path) != 0)
        i++;
    if (!binaries[i]) {
        binaries[i] = XCNEW(struct binary);
        binaries[i]->path = xstrdup(module->path);
        binaries[i]->object = object_open(-1, "", "");
    }
    binaries[i]->users++;
    return binaries[i];
}

void __wrap_binary_release(struct binary *binary) {
    if (!binary->users--)
        abort();
}

void (*fake_writer_sees)(const struct batch *batch);

/* There is no writer's thread. */
void __wrap_writer_submit(struct batch *batch) {
    if (fake_writer_sees)
        fake_writer_sees(batch);
    for (struct snapshot *snapshot; (snapshot = batch->snapshots);) {
        batch->snapshots = snapshot->next;
        snapshot_destroy(snapshot);
    }
    reply_clear(&batch->reply);
    free(batch);
}

bool __wrap_perf_events_request(const void *request) {
    (void)request;
    abort();
}

static struct channel *the_channel(void) {
    static struct channel_header header;
    static struct channel channel = {&header, .slot_count = SLOTS, .users = 1, .fd = -1,
                                     .segment_id = -1};
    if (channel.fd < 0 && ((channel.fd = memfd_create("fake-channel", 0)) < 0 ||
                           ftruncate(channel.fd, (off_t)slot_offset(SLOTS))))
        abort();
    return &channel;
}

struct host *fake_host_create(void) {
    static struct window window;
    settings_load(&run.settings, (char *[]){NULL}, NULL);
    sampling_plan_start_counting(kinds_counting(~0u));
    run.tick_ns = 4 * MILLISECOND_NS;
    struct image *image = image_create(&(struct join_message){.program = "fake"});
    struct host *host = host_create(the_channel(), 0, image);
    image_release(image);
    host->stage = HOST_RUNNING;
    host->totals->next = tally_create(&window, ~0u, -1);
    return host;
}

void fake_hosts_destroy(void) {
    while (hosts) {
        saved_scopes_end(hosts, 0);
        host_destroy(hosts);
    }
    for (size_t i = 0; i < MOST_BINARIES && binaries[i]; i++) {
        if (binaries[i]->users)
            abort();
        object_close(binaries[i]->object);
        free(binaries[i]->path);
        free(binaries[i]);
        binaries[i] = NULL;
    }
}

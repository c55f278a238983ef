#include "cli/serve/grpc/info_message.h"

#include "preload/control/quantity.h"
#include "proto/array.h"
#include "proto/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The facts of the reply, or of one of its items. */
struct facts {
    const struct reply *reply;
    size_t position;
};

static void *create(const ProtobufCMessageDescriptor *type) {
    void *message = xmalloc(type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

/* Clients refuse a whole message for one string that is not UTF-8. */
static char *copy(const char *text) {
    char *repaired = utf8_repair(text);
    return repaired ? repaired : xstrdup(text);
}

static const char *fact(struct facts facts, const char *key) {
    const char *value = reply_find(facts.reply, facts.position, key);
    return *value ? value : "unknown";
}

static int64_t number(struct facts facts, const char *key) {
    return reply_find_number(facts.reply, facts.position, key);
}

static Proto__IDName *create_account(struct facts facts, const char *id_key, const char *name_key) {
    Proto__IDName *account = create(&proto__idname__descriptor);
    /* 0 would say that it is root. */
    account->id = isdigit((unsigned char)*fact(facts, id_key)) ? number(facts, id_key) : -1;
    account->name = copy(fact(facts, name_key));
    return account;
}

static Proto__FileInfo *create_executable(struct facts host) {
    Proto__FileInfo *file = create(&proto__file_info__descriptor);
    file->name = copy(lbasename(fact(host, "executable")));
    file->size = number(host, "executable_bytes");
    file->mode = number(host, "executable_mode");
    int64_t modified_ns = number(host, "executable_modified_ns");
    if (modified_ns > 0) {
        file->modetime = create(&google__protobuf__timestamp__descriptor);
        file->modetime->seconds = modified_ns / SECOND_NS;
        file->modetime->nanos = modified_ns % SECOND_NS;
    }
    return file;
}

static void add_lists(Proto__ProcessStats *process, const struct reply *reply) {
    for (struct facts group = {reply, 0};
         (group.position = reply_next_item(reply, group.position, "groups"));)
        ARRAY_APPEND(process->groups, process->n_groups, create_account(group, "gid", "group"));
    for (size_t item = 0; (item = reply_next_item(reply, item, "environment"));) {
        char *entry =
            concat(reply_find(reply, item, "name"), "=", reply_find(reply, item, "value"), NULL);
        ARRAY_APPEND(process->environ, process->n_environ, copy(entry));
        free(entry);
    }
}

static Proto__ProcessStats *create_process(struct facts system, struct facts host) {
    Proto__ProcessStats *process = create(&proto__process_stats__descriptor);
    process->executable = copy(fact(host, "executable"));
    /* The kernel gives the path with its links resolved. */
    process->executablelstat = create_executable(host);
    process->executablestat = create_executable(host);
    process->uid = create_account(host, "uid", "user");
    process->gid = create_account(host, "gid", "group");
    process->euid = create_account(host, "effective_uid", "effective_user");
    process->egid = create_account(host, "effective_gid", "effective_group");
    process->pagesize = number(system, "page_bytes");
    process->pid = number(host, "pid");
    process->ppid = number(host, "parent_pid");
    process->wd = copy(fact(host, "directory"));
    process->hostname = copy(fact(system, "hostname"));
    process->userhomedir = copy(fact(host, "home"));
    /* These two come from the environment, which is private. */
    process->usercachedir = copy("unknown");
    process->userconfigdir = copy("unknown");
    add_lists(process, host.reply);
    return process;
}

static Proto__MemStats *create_memory(struct facts host) {
    Proto__MemStats *memory = create(&proto__mem_stats__descriptor);
    memory->alloc = memory->heapalloc = number(host, "heap_allocated_bytes");
    memory->sys = memory->heapsys = number(host, "heap_mapped_bytes");
    memory->heapidle = number(host, "heap_free_bytes");
    memory->heapinuse = number(host, "heap_active_bytes");
    memory->heapreleased = number(host, "heap_retained_bytes");
    return memory;
}

static const char *go_name(const char *name) {
    static const char *const names[][2] = {
        {"Linux", "linux"}, {"x86_64", "amd64"}, {"aarch64", "arm64"}};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (!strcmp(name, names[i][0]))
            return names[i][1];
    return name;
}

Proto__InfoType *info_message_create(const struct reply *reply) {
    struct facts system = {reply, 0}, host = {reply, reply_next_item(reply, 0, "hosts")};
    Proto__InfoType *info = create(&proto__info_type__descriptor);
    info->goos = copy(go_name(fact(system, "os")));
    info->goarch = copy(go_name(fact(system, "architecture")));
    info->gomaxprocs = info->numcpu = number(host, "cpus");
    info->numgoroutine = number(host, "threads");
    info->version = concat("libprof ", fact(system, "version"), NULL);
    info->processstats = create_process(system, host);
    info->memstats = create_memory(host);
    int64_t heap_rate = number(system, "heap_rate");
    info->memprofilerate = heap_rate < INT32_MAX ? heap_rate : INT32_MAX;
    return info;
}

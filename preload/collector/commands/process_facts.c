#include "preload/collector/commands/process_facts.h"

#include "preload/collector/base/accounts.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/process_status.h"
#include "preload/collector/base/run.h"
#include "proto/format.h"
#include "proto/value_format.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

void process_facts_describe_system(struct reply *reply) {
    struct utsname system = {0};
    uname(&system);
    reply_say(reply, "libprof %s on %s: %s %s, %s, pages of %s", LIBPROF_VERSION, system.nodename,
              system.sysname, system.release, system.machine,
              value_format(getpagesize(), "bytes").text);
    reply_text(reply, "version", LIBPROF_VERSION);
    reply_text(reply, "hostname", system.nodename);
    reply_text(reply, "os", system.sysname);
    reply_text(reply, "kernel", system.release);
    reply_text(reply, "architecture", system.machine);
    reply_number(reply, "page_bytes", getpagesize());
    reply_number(reply, "heap_rate", run.settings.heap_rate);
}

static bool read_status(struct host *host, struct process_status *status) {
    return host_is_in_procfs(host) && process_status_read(host->pid, status);
}

static bool read_link(struct task task, const char *name, char target[PATH_MAX]) {
    char path[TASK_PATH_SIZE];
    ssize_t length = readlink(task_path(task, name, path), target, PATH_MAX - 1);
    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static void describe_files(struct task task, struct reply *reply) {
    char path[TASK_PATH_SIZE], target[PATH_MAX], time[32] = "";
    struct stat file;
    if (read_link(task, "exe", target) && stat(task_path(task, "exe", path), &file) == 0) {
        struct tm parts;
        if (gmtime_r(&file.st_mtime, &parts))
            strftime(time, sizeof time, "%F %T UTC", &parts);
        reply_say(reply, "  executable: %s (%s, mode %04o, modified %s)", target,
                  value_format(file.st_size, "bytes").text, file.st_mode & ALLPERMS, time);
        reply_text(reply, "executable", target);
        reply_number(reply, "executable_bytes", file.st_size);
        reply_number(reply, "executable_mode", file.st_mode & ALLPERMS);
        reply_number(reply, "executable_modified_ns",
                     (int64_t)((uint64_t)file.st_mtime * SECOND_NS + file.st_mtim.tv_nsec));
    }
    if (read_link(task, "cwd", target)) {
        reply_say(reply, "  directory: %s", target);
        reply_text(reply, "directory", target);
    }
}

/* Appends `ID(NAME)`, as id(1) has it. Takes over `line` and `name`. */
static char *append_account(char *line, const char *before, unsigned id, char *name) {
    char *longer = *name ? formatted("%s%s%u(%s)", line, before, id, name)
                         : formatted("%s%s%u", line, before, id);
    free(line);
    free(name);
    return longer;
}

static void describe_accounts(const struct process_status *status, struct reply *reply) {
    const struct {
        const char *label, *id_key, *name_key;
        unsigned id;
        char *(*name_of)(unsigned id);
    } accounts[] = {
        {" uid=", "uid", "user", status->uid, account_user_name},
        {" gid=", "gid", "group", status->gid, account_group_name},
        {" euid=", "effective_uid", "effective_user", status->effective_uid, account_user_name},
        {" egid=", "effective_gid", "effective_group", status->effective_gid, account_group_name},
    };
    char *line = xstrdup("  user:");
    for (size_t i = 0; i < ARRAY_SIZE(accounts); i++) {
        char *name = accounts[i].name_of(accounts[i].id);
        reply_number(reply, accounts[i].id_key, accounts[i].id);
        if (*name)
            reply_text(reply, accounts[i].name_key, name);
        line = append_account(line, accounts[i].label, accounts[i].id, name);
    }
    for (size_t i = 0; i < status->group_count; i++)
        line = append_account(line, i ? "," : " groups=", status->groups[i],
                              account_group_name(status->groups[i]));
    reply_say(reply, "%s", line);
    free(line);
    char *home = account_home(status->uid);
    if (*home)
        reply_text(reply, "home", home);
    free(home);
}

static void describe_use(const struct host *host, const struct process_status *status,
                         struct reply *reply) {
    int64_t cpu_ns = host_cpu_ns(host), age_ns = now_ns() - host->stage_began_ns;
    reply_say(reply, "  parent: %d; threads: %" PRId64 "; CPUs: %" PRId64 "; age: %s; CPU time: %s",
              status->parent_pid, status->threads, status->cpus,
              value_format(age_ns, "nanoseconds").text,
              cpu_ns < 0 ? "unknown" : value_format(cpu_ns, "nanoseconds").text);
    reply_number(reply, "parent_pid", status->parent_pid);
    reply_number(reply, "threads", status->threads);
    reply_number(reply, "cpus", status->cpus);
    reply_number(reply, "age_ns", age_ns);
    if (cpu_ns >= 0)
        reply_number(reply, "cpu_ns", cpu_ns);
    reply_say(reply, "  memory: resident %s, peak %s, swapped %s, virtual %s",
              value_format(status->resident_bytes, "bytes").text,
              value_format(status->peak_resident_bytes, "bytes").text,
              value_format(status->swapped_bytes, "bytes").text,
              value_format(status->virtual_bytes, "bytes").text);
    reply_number(reply, "resident_bytes", status->resident_bytes);
    reply_number(reply, "peak_resident_bytes", status->peak_resident_bytes);
    reply_number(reply, "swapped_bytes", status->swapped_bytes);
    reply_number(reply, "virtual_bytes", status->virtual_bytes);
}

void process_facts_describe(struct host *host, struct reply *reply) {
    reply_say(reply, "host %d: %s", host->pid, host->image->command_line);
    reply_text(reply, "command", host->image->command_line);
    struct process_status status;
    if (!read_status(host, &status)) {
        reply_say(reply, "  /proc does not show this process to the collector");
        return;
    }
    describe_files(status.task, reply);
    describe_accounts(&status, reply);
    describe_use(host, &status, reply);
    process_status_clear(&status);
}

void process_facts_list_groups(struct host *host, struct reply *reply) {
    struct process_status status;
    if (!read_status(host, &status))
        return;
    for (size_t i = 0; i < status.group_count; i++) {
        char *name = account_group_name(status.groups[i]);
        reply_item(reply, "groups");
        reply_number(reply, "pid", host->pid);
        reply_number(reply, "gid", status.groups[i]);
        if (*name)
            reply_text(reply, "group", name);
        free(name);
    }
    process_status_clear(&status);
}

/* The secret may have been copied, or its name overwritten by a new process title. */
static bool tells_secret(const char *variable) {
    char secret[TREE_ADDRESS_TEXT_SIZE];
    snprintf(secret, sizeof secret, "%016" PRIx64, run.address.secret);
    return strstr(variable, TREE_VARIABLE "=") || strstr(variable, secret);
}

void process_facts_list_environment(struct host *host, struct reply *reply) {
    struct process_status status;
    FILE *file = NULL;
    char path[TASK_PATH_SIZE], *variable = NULL;
    if (read_status(host, &status)) {
        file = fopen(task_path(status.task, "environ", path), "re");
        process_status_clear(&status);
    }
    reply_say(reply, "environment of %d%s", host->pid, file ? ":" : " cannot be read");
    if (!file)
        return;
    for (size_t capacity = 0; getdelim(&variable, &capacity, '\0', file) > 0;) {
        if (!strchr(variable, '=') || tells_secret(variable))
            continue;
        reply_say(reply, "  %s", variable);
        char *value = variable;
        reply_item(reply, "environment");
        reply_number(reply, "pid", host->pid);
        reply_text(reply, "name", strsep(&value, "="));
        reply_text(reply, "value", value);
    }
    free(variable);
    fclose(file);
}

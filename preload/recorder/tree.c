#include "preload/recorder/tree.h"

#include "preload/channel/joining.h"
#include "preload/control/socket_name.h"
#include "preload/recorder/collector_launch.h"
#include "preload/recorder/host_log.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#define TREE_PREFIX TREE_VARIABLE "="
#define START_PATIENCE_NS (3 * SECOND_NS)

static char own_entry[sizeof TREE_PREFIX + TREE_ADDRESS_TEXT_SIZE]; /* Set if it began the tree. */
static char *address_text;   /* The text that executed images will inherit. */
static bool sees_first_host; /* Not in another PID namespace, where its pid means nothing. */
static struct tree_address joined;
static uint32_t collector_pid; /* 0 where it would mean nothing. */

static bool is_tree_entry(const char *entry) {
    return !strncmp(entry, TREE_PREFIX, strlen(TREE_PREFIX));
}

/* A sum of FNV-1a hashes, because shells reorder the environment. */
static uint64_t hash_settings(char **environment) {
    uint64_t sum = CHANNEL_VERSION;
    for (; *environment; environment++) {
        if (!settings_claim(*environment) || !strchr(*environment, '=')[1])
            continue;
        uint64_t hash = UINT64_C(0xcbf29ce484222325);
        for (const char *letter = *environment; *letter; letter++)
            hash = (hash ^ (unsigned char)*letter) * UINT64_C(0x100000001b3);
        sum += hash;
    }
    return sum;
}

/* Once a collector has gone, anyone can take its socket's name. */
static bool peer_is_trusted(int connection, const struct tree_address *address) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size))
        return false;
    sees_first_host = peer.pid == (pid_t)address->first_pid;
    return sees_first_host || peer.uid == address->uid || peer.uid == geteuid();
}

static int connect_to_collector(const struct tree_address *address) {
    struct sockaddr_un name;
    socklen_t length = socket_name(&name, address->run_id, HOSTS_SOCKET);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    if (connect(connection, (struct sockaddr *)&name, length) == 0) {
        if (peer_is_trusted(connection, address))
            return connection;
        errno = ECONNREFUSED;
    }
    close(connection);
    return -1;
}

static bool begin_tree(struct tree_address *address, char **environment) {
    uint64_t random[2];
    if (getrandom(random, sizeof random, GRND_INSECURE) != sizeof random &&
        getrandom(random, sizeof random, GRND_NONBLOCK) != sizeof random)
        return false;
    *address = (struct tree_address){random[0], random[1], hash_settings(environment),
                                     getpid(),  geteuid(), 0};
    address_text = stpcpy(own_entry, TREE_PREFIX);
    tree_address_format(address, address_text);

    /* Listening before the collector runs lets hosts join without waiting for it. */
    struct sockaddr_un name;
    socklen_t length = socket_name(&name, address->run_id, HOSTS_SOCKET);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return false;
    bool started = bind(listener, (struct sockaddr *)&name, length) == 0 &&
                   listen(listener, SOMAXCONN) == 0 &&
                   collector_launch(listener, environment, own_entry);
    close(listener);
    return started;
}

static void describe_command(struct join_message *message, char **arguments) {
    char *end = message->command_line, *limit = end + sizeof message->command_line;
    for (; *arguments && end < limit; arguments++) {
        size_t length = strnlen(*arguments, limit - end - 1);
        end = (char *)mempcpy(end, *arguments, length) + 1;
    }
    message->command_line_size = end - message->command_line;
}

static bool send_channel(int connection, int channel, const struct join_message *join) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof channel)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)join, sizeof *join},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = channel < 0 ? 0 : sizeof control};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){CMSG_LEN(sizeof channel), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &channel, sizeof channel);
    return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof *join;
}

/* A descendant does not wait for the collector, so it records by the settings that it inherited
 * until the collector tells it better. */
static void guess_controls(struct controls *guess, const struct settings *settings) {
    guess->max_depth = settings->max_depth;
    guess->cpu_period_ns = settings->cpu_hz ? 10 * MILLISECOND_NS : 0;
    bool wants_heap = kinds_need(settings->profiles, SOURCE_HEAP) || settings->heap_growth;
    guess->fast_period_ns = guess->cpu_period_ns;
    guess->heap_rate = wants_heap ? settings->heap_rate : 0;
    guess->mutex_fraction =
        kinds_need(settings->profiles, SOURCE_MUTEX) ? settings->mutex_fraction : 0;
    guess->block_rate_ns =
        kinds_need(settings->profiles, SOURCE_BLOCK) ? settings->block_rate_ns : 0;
    guess->counts_threads = kinds_need(settings->profiles, SOURCE_THREADCREATE);
    guess->requests = settings->requests;
    guess->heap_floor = HEAP_FLOOR_AT_JOINING;
}

static bool hand_in_channel(const struct tree_address *address, const struct settings *settings,
                            const char *program, char **arguments) {
    int connection = connect_to_collector(address);
    if (connection < 0)
        return false;
    struct join_message join = {
        .secret = address->secret, .version = CHANNEL_VERSION, .pid = getpid()};
    snprintf(join.program, sizeof join.program, "%s", program);
    describe_command(&join, arguments);
    struct channel_handle channel;
    bool sent = false;
    if (membership_create(&channel)) {
        guess_controls(&membership_header()->controls, settings);
        join.segment_id = channel.segment_id;
        sent = send_channel(connection, channel.fd, &join);
        if (channel.fd >= 0)
            close(channel.fd);
    }
    close(connection);
    if (!sent)
        membership_abandon();
    return sent;
}

/* By the time that the collector takes the channel, the FIFO exists and the window is open. */
static bool wait_for_collector(void) {
    struct channel_header *header = membership_header();
    uint64_t deadline_ns = monotonic_ns() + START_PATIENCE_NS;
    while (!header->collector_pid && monotonic_ns() < deadline_ns)
        futex_wait(&header->collector_pid, 0, START_PATIENCE_NS / 30);
    if (header->collector_pid)
        return true;
    membership_abandon();
    errno = ETIMEDOUT;
    return false;
}

static enum tree_role stay_outside(const char *program, const char *reason, int error) {
    host_log("%s is not profiled: %s%s%s", program, reason, error ? ": " : "",
             error ? strerrordesc_np(error) : "");
    own_entry[0] = '\0';
    return TREE_OUTSIDER;
}

enum tree_role tree_join(const struct settings *settings, const char *program, char **arguments,
                         char **environment) {
    for (char **entry = environment; *entry && !address_text; entry++)
        if (is_tree_entry(*entry))
            address_text = *entry + strlen(TREE_PREFIX);
    if (address_text && *address_text == TREE_ADDRESS_CONFINED)
        return TREE_OUTSIDER;

    struct tree_address address;
    if (address_text && tree_address_parse(address_text, &address) &&
        address.settings_hash == hash_settings(environment)) {
        bool is_first = (pid_t)address.first_pid == getpid();
        if (!is_first && !settings->children)
            return TREE_OUTSIDER;
        if (hand_in_channel(&address, settings, program, arguments)) {
            joined = address;
            collector_pid = sees_first_host ? address.collector_pid : 0;
            return is_first && sees_first_host ? TREE_FIRST_HOST : TREE_DESCENDANT;
        }
        if (errno != ECONNREFUSED && errno != EPIPE && errno != ECONNRESET)
            return stay_outside(program, "it cannot join the collector", errno);
    }
    const char *obstacle = collector_obstacle();
    if (obstacle)
        return stay_outside(program, obstacle, 0);
    if (!begin_tree(&address, environment) ||
        !hand_in_channel(&address, settings, program, arguments) || !wait_for_collector())
        return stay_outside(program, "the collector cannot be started", errno);
    collector_pid = address.collector_pid = membership_header()->collector_pid;
    tree_address_format(&address, address_text);
    joined = address;
    return TREE_FIRST_HOST;
}

const struct tree_address *tree_joined_address(void) {
    return &joined;
}

void tree_let_collector_look(void) {
    if (collector_pid && !membership_slot()->ids_are_foreign)
        kernel_call(SYS_prctl, PR_SET_PTRACER, collector_pid);
}

char **tree_pass_on(int argument_count, char **arguments) {
    if (!own_entry[0])
        return arguments;
    size_t variable_count = 0, auxiliary_count = 1;
    while (environ && environ[variable_count])
        variable_count++;
    /* Until someone changes it, the environment follows the arguments, and the kernel's auxiliary
     * vector follows that. */
    bool is_original = environ == arguments + argument_count + 1;
    char **after = is_original ? environ + variable_count + 1 : NULL;
    while (after && !*after)
        after++;
    const Elf64_auxv_t *auxiliary = after ? (const Elf64_auxv_t *)after : &(Elf64_auxv_t){0};
    while (auxiliary[auxiliary_count - 1].a_type != AT_NULL)
        auxiliary_count++;
    char **block = map_memory((argument_count + variable_count + 3) * sizeof *block +
                              auxiliary_count * sizeof *auxiliary);
    if (!block)
        return arguments;

    char **variables = mempcpy(block, arguments, (argument_count + 1) * sizeof *block);
    char **end = variables;
    for (size_t i = 0; i < variable_count; i++)
        if (!is_tree_entry(environ[i]))
            *end++ = environ[i];
    /* Last but one: code that sets the process title takes the last string to end the stack. */
    *end = end > variables ? end[-1] : NULL;
    end[end > variables ? -1 : 0] = own_entry;
    memcpy(end + 2, auxiliary, auxiliary_count * sizeof *auxiliary);
    environ = variables;
    return is_original ? block : arguments;
}

void tree_close_to_executed_images(void) {
    /* The host may have put its process title where the inherited text was. */
    struct tree_address unused;
    if (address_text && tree_address_parse(address_text, &unused))
        *address_text = TREE_ADDRESS_CONFINED;
}

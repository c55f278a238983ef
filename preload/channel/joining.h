/* How an executed image finds the collector and introduces itself.
 * Allocates nothing; runs at a host's start-up and in the collector. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The value of TREE_VARIABLE, which the first host adds to its environment. */
struct tree_address {
    uint64_t run_id;        /* Names the sockets; anyone can see it. */
    uint64_t secret;        /* Admits a host, whichever user it has become. */
    uint64_t settings_hash; /* A descendant whose settings differ begins its own tree. */
    uint32_t first_pid, uid;
    uint32_t collector_pid; /* 0 until it has started. */
};

enum { TREE_ADDRESS_TEXT_SIZE = 80 };

void tree_address_format(const struct tree_address *address, char text[TREE_ADDRESS_TEXT_SIZE]);
bool tree_address_parse(const char *text, struct tree_address *address);

/* Put in place of the value's first character once a seccomp filter would kill an image that tried
 * to join. Executed images inherit the filter but cannot read it. */
enum { TREE_ADDRESS_CONFINED = '!' };

/* Raised when a release changes this folder: a descendant may load another build of libprof.so. */
enum { CHANNEL_VERSION = 6 };

/* The one message on the hosts' socket. The channel's descriptor comes with it, unless the channel
 * is a System V segment. */
struct join_message {
    uint64_t secret;
    uint32_t version;
    uint32_t pid;       /* As the host sees it. */
    int32_t segment_id; /* -1 if none. */
    char program[256];
    char command_line[2048]; /* Arguments, each ended by a NUL; cut if too long. */
    uint32_t command_line_size;
};

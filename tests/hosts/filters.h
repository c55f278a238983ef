/* Short ways to write and install a seccomp filter. */
#pragma once

#include "host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD_CALL BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define OTHERWISE(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), OTHERWISE(action)
#define INSTALL(rules, flags) install(rules, sizeof(rules) / sizeof *(rules), flags)

static inline void install(struct sock_filter *rules, unsigned short count, unsigned flags) {
    struct sock_fprog filter = {count, rules};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter));
}

/* For work that cannot ask the time: how many calls of compute take this long. */
static inline long rounds_in_ms(int milliseconds) {
    long rounds = 0;
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end; rounds++)
        compute();
    return rounds;
}

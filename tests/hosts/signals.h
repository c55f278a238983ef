/* Short ways to speak of signal masks. */
#pragma once

#include "host.h"

#include <signal.h>

static inline sigset_t only(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline sigset_t every_signal(void) {
    sigset_t set;
    sigfillset(&set);
    return set;
}

static inline void change_mask(int how, sigset_t set) {
    CHECK(!pthread_sigmask(how, &set, NULL));
}

static inline int is_blocked(int number) {
    sigset_t mask;
    CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &mask));
    return sigismember(&mask, number);
}

static inline struct sigaction action_of(int number) {
    struct sigaction action;
    CHECK(!sigaction(number, NULL, &action));
    return action;
}

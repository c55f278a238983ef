/* Follows each host from its arrival until its process is gone, however that happens. */
#pragma once

#include "preload/collector/hosts/host.h"

/* Takes over the channel's descriptor, which may be -1. `pid` is the sender's, from the kernel. */
void roster_admit(int channel_fd, const struct join_message *join, pid_t pid);

/* Reads the rings whose doorbell was rung, and moves hosts on. `is_thorough`: reads all rings, and
 * looks for what nothing announces. */
void roster_tend(bool is_thorough);

/* Reads all that has been recorded until now. */
void roster_catch_up(void);

/* Lets go of the hosts that wait in exit, once their files are written. */
void roster_release_finished(void);

/* Whether any host is still running its program. */
bool roster_is_alive(void);

bool roster_has_had_hosts(void);

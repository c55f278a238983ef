/* What `info` says that needs nothing of the host itself. A fact that cannot be had is left out. */
#pragma once

#include "preload/collector/hosts/host.h"
#include "preload/control/reply.h"

/* Of the machine and of libprof. Comes before any item. */
void process_facts_describe_system(struct reply *reply);

/* Adds to the current item. */
void process_facts_describe(struct host *host, struct reply *reply);

/* These add items to the lists `groups` and `environment`. */
void process_facts_list_groups(struct host *host, struct reply *reply);
void process_facts_list_environment(struct host *host, struct reply *reply);

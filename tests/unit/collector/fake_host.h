/* A host with no process behind it, whose ring the caller writes. By the linker's --wrap,
 * its modules are never looked for on disk, and asking for a perf event aborts. */
#pragma once

#include "preload/collector/hosts/host.h"

/* With the default settings, and a second tally that counts every source, as a window's does. */
struct host *fake_host_create(void);

/* If set, it is shown each batch that is submitted. The batch is then dropped. */
struct batch;
extern void (*fake_writer_sees)(const struct batch *batch);

/* Forked ones too. */
void fake_hosts_destroy(void);

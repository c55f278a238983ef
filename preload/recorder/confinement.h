/* What the recorder gives up when the host confines itself with seccomp.
 * Called from the hooks, just before the host's request reaches the kernel. */
#pragma once

/* `program` is the host's struct sock_fprog, and may be a bad pointer. `flags` are seccomp's. */
void confinement_before_filter(const void *program, unsigned flags);

void confinement_before_strict_mode(void);

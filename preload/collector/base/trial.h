/* Runs a job that may run out of memory in a child process, which is then all that ends.
 * For the writer's thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns bytes from malloc. */
typedef uint8_t *trial_job(const void *context, size_t *size);

/* Returns a copy of the job's bytes, from malloc; or NULL if it did not finish. Where no child
 * can be had, the job runs in this process. */
uint8_t *trial_run(trial_job *job, const void *context, size_t *size);

/* Gives each thread its timer and its cell when it starts, and takes them back however the thread
 * ends. Called at start-up, in a forked child, and from the hooks that create threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* For the main thread. */
void thread_life_start(void);
void thread_life_resume_in_child(void);

/* Whether libc would give a thread a stack so small that libprof's use of it could matter.
 * `attributes` may be NULL. */
bool thread_life_needs_room(const pthread_attr_t *attributes);

void thread_life_add_room(pthread_attr_t *attributes);

struct thread_launch;

/* What a new thread needs in order to run `routine(argument)`; NULL if it is to run unprofiled.
 * `attributes` may be NULL. */
struct thread_launch *thread_launch_prepare(void *(*routine)(void *), void *argument,
                                            const pthread_attr_t *attributes);

/* The new thread's start routine. Its argument is the launch. */
void *thread_launch_run(void *launch);

/* If the thread could not be created. */
void thread_launch_cancel(struct thread_launch *launch);

/* The calling thread has created another. */
void thread_life_report_creator(void);

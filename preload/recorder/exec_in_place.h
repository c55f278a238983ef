/* Runs a static, position-independent executable that lies in memory, as exec would if it were in a
 * file. Only for a child that was forked at start-up to become it; calls nothing that has state. */
#pragma once

/* The caller's memory stays mapped. The two lists may have 400 entries between them.
 * Returns only on failure. */
void exec_in_place(const char *image, char *const *arguments, char *const *environment);

/* Puts a FIFO at a path, without harming what may be there. */
#pragma once

#include "preload/control/problem.h"

struct claimed_fifo {
    int fd;          /* For reading. Its lock tells other trees that the FIFO is in use. */
    bool was_made;   /* And not found: it is to be removed in the end. */
    int replaced_fd; /* The file of commands that was there, or -1. */
};

/* `path` is absolute. */
bool fifo_path_claim(const char *path, struct claimed_fifo *fifo, struct problem *problem);

/* Whether `path` still leads to the FIFO. */
bool fifo_path_leads_to(const char *path, const struct claimed_fifo *fifo);

/* PID.fifo in this user's private folder, from malloc; or NULL. */
char *fifo_path_default(struct problem *problem);

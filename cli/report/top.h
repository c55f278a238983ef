/* prof top: the functions that account for most of a profile. */
#pragma once

/* argv[0] is "top", and the rest may be reordered. Returns the exit status: 0 done, 1 failed,
 * 2 wrong usage. It starts getopt afresh, so another command may call it. */
int top_main(int argc, char **argv);

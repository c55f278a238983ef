/* Long text on a terminal goes through $PAGER, by default less. */
#pragma once

/* From now until the process ends, standard output leads to the pager. Does nothing if that is no
 * terminal, if PAGER is empty, or if it is not set and there is no less. */
void pager_start(void);

/* The collector's part in the `requests` setting: what hosts are told, and the limit on names. */
#pragma once

#include <stdint.h>

/* Call at load and after each `set`. A change ends the requests that are open. */
void requests_follow_setting(void);

/* For controls.requests. */
uint32_t requests_control(void);

/* The name to use: `name` if it is among the tree's first thousand, or else [other]. NULL if the
 * setting is off, which the host had not yet heard. */
const char *requests_admit(const char *name);

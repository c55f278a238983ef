/* Gets a profile from an http:// or https:// URL. */
#pragma once

#include "cli/remote.h"
#include "preload/control/reply.h"

/* The body becomes the reply's data. A duration in the options is sent as `seconds`. Complains and
 * returns false on failure. */
bool download(const char *url, const struct remote_options *options, struct reply *reply);

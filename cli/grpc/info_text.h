/* The answer to GetInfo as a reply, for people and for JSON. */
#pragma once

#include "preload/control/reply.h"
#include "proto/profile_service.pb-c.h"

/* A key is the path of a field, such as ProcessStats.UID.Name, and times are nanoseconds. The
 * lists are `groups` and `environment`, as from a collector. */
void info_text_describe(const Proto__InfoType *info, bool with_environment, struct reply *reply);

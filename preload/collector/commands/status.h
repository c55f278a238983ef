/* The reply to `status`, from which `prof` also learns which hosts a collector has. */
#pragma once

#include "preload/control/reply.h"

void status_describe(struct reply *reply);

/* A collector's reply to `info` as the answer to GetInfo. */
#pragma once

#include "preload/control/reply.h"
#include "proto/profile_service.pb-c.h"

/* The reply is about one host. Free the message with proto__info_type__free_unpacked. */
Proto__InfoType *info_message_create(const struct reply *reply);

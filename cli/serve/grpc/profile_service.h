/* The methods of proto.ProfileService, carried out by the target's collector. */
#pragma once

#include "cli/serve/grpc/rpc.h"

extern const struct method profile_service_methods[];

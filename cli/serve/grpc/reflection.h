/* Server reflection, v1 and v1alpha, from the descriptors that the build embeds. */
#pragma once

#include "cli/serve/grpc/rpc.h"

extern const struct method reflection_methods[];

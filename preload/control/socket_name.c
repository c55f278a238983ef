#include "preload/control/socket_name.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

socklen_t socket_name(struct sockaddr_un *address, uint64_t run_id, const char *which) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          SOCKET_NAME_PREFIX "%016" PRIx64 ".%s", run_id, which);
    return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

/* Users and groups, from the collector's /etc/passwd and /etc/group. A static program cannot load
 * NSS modules, so those that only a directory service knows have no names.
 * Each returns memory from malloc: "" if there is no such account. */
#pragma once

#include <sys/types.h>

char *account_user_name(uid_t uid);
char *account_home(uid_t uid);
char *account_group_name(gid_t gid);

/* Opens folders without following a link that another user made. Any thread. */
#pragma once

#include <stdbool.h>

/* `path` is absolute. Returns an O_PATH descriptor; or -1, with errno set. */
int safe_open_folder(const char *path, bool creates);

/* The same for the folder that holds `path`, whose last part comes back in `*name`. */
int safe_open_parent(const char *path, bool creates, const char **name);

/* Makes the folder, and refuses one that is not this user's alone. */
int safe_open_private_folder(const char *path);

/* Whether `name` in `folder` is a symbolic link of another user's. */
bool is_foreign_link(int folder, const char *name);

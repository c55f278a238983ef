#include "preload/collector/base/run.h"

#include "preload/collector/base/procfs.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct run run;

bool run_load(void) {
    const char *address = getenv(TREE_VARIABLE);
    if (!address || !tree_address_parse(address, &run.address))
        return false;
    settings_load(&run.settings, environ, NULL);
    run.first_directory = getcwd(NULL, 0);
    run.has_procfs = procfs_is_ours();
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    run.tick_ns = tick.tv_nsec ? tick.tv_nsec : MILLISECOND_NS;
    return true;
}

char *run_absolute_path(const char *path) {
    if (*path == '/')
        return xstrdup(path);
    while (!strncmp(path, "./", 2))
        path += 2;
    /* If the directory has been removed, the path is one that cannot be made either. */
    const char *directory = run.first_directory ? run.first_directory : "/proc/self/(deleted)";
    return concat(directory, strcmp(directory, "/") ? "/" : "", path, NULL);
}

char *run_temporary_path(const char *name) {
    const char *folder = getenv("TMPDIR");
    return concat(folder && *folder == '/' ? folder : "/tmp", "/", name, NULL);
}

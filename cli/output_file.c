#include "cli/output_file.h"

#include "cli/complain.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_file_open(struct output_file *file, const char *path) {
    *file = (struct output_file){.path = path};
    struct stat found;
    if (!strcmp(path, "-")) {
        if (isatty(STDOUT_FILENO))
            return complain(
                "this output is not for a terminal; name a file with -o, or use a pipe");
        file->stream = stdout;
        signal(SIGPIPE, SIG_IGN);
    } else if (!strncmp(path, "/dev/", strlen("/dev/")) ||
               (stat(path, &found) == 0 && !S_ISREG(found.st_mode))) {
        file->stream = fopen(path, "we");
    } else {
        file->temporary = concat(path, ".XXXXXX", NULL);
        int fd = mkstemp(file->temporary);
        file->stream = fd < 0 ? NULL : fdopen(fd, "w");
    }
    if (file->stream)
        return true;
    complain("cannot write %s: %s", path, strerror(errno));
    free(file->temporary);
    return false;
}

bool output_file_close(struct output_file *file, bool is_whole) {
    bool is_written = !ferror(file->stream);
    is_written &= (file->stream == stdout ? fflush(stdout) : fclose(file->stream)) == 0;
    is_written |= file->stream == stdout && errno == EPIPE;
    if (is_whole && (!is_written || (file->temporary && rename(file->temporary, file->path))))
        is_whole = complain("cannot write %s: %s", file->path, strerror(errno));
    if (!is_whole && file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    return is_whole;
}

#include "cli/complain.h"

#include <stdarg.h>
#include <stdlib.h>

#include "cli/progress.h"
#include "preload/control/text.h"
#include "proto/format.h"

bool complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = vformatted(format, arguments);
    va_end(arguments);
    progress_end();
    flockfile(stderr);
    fputs("prof: ", stderr);
    text_print(stderr, message);
    fputc('\n', stderr);
    funlockfile(stderr);
    free(message);
    return false;
}

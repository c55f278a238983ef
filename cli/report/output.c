#include "cli/report/output.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/complain.h"
#include "preload/control/text.h"

enum { FEWEST_COLUMNS_FOR_TEXT = 16 };

static const char ellipsis[] = "...";

static FILE *open_memory(char **bytes, size_t *size) {
    FILE *stream = open_memstream(bytes, size);
    if (!stream)
        xmalloc_failed(BUFSIZ);
    return stream;
}

void output_begin(struct output *output) {
    struct winsize window;
    output->columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
    output->stream = open_memory(&output->bytes, &output->size);
}

/* Returns how many bytes of valid UTF-8 fit. Wide characters take two columns. */
static size_t bytes_that_fit(const char *text, size_t columns) {
    /* Without this locale, which glibc has built in, every character counts as one column. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    size_t size = 0;
    for (size_t used = 0; text[size];) {
        size_t length = 1;
        while ((text[size + length] & 0xc0) == 0x80)
            length++;
        wchar_t character;
        int width = mbtowc(&character, text + size, length) > 0 ? wcwidth(character) : 1;
        used += width < 0 ? 1 : width;
        if (used > columns)
            break;
        size += length;
    }
    uselocale(previous);
    if (utf8)
        freelocale(utf8);
    return size;
}

static void print_cut(FILE *out, const char *text, size_t columns) {
    char *escaped;
    size_t size;
    FILE *stream = open_memory(&escaped, &size);
    text_print(stream, text);
    fclose(stream);
    if (bytes_that_fit(escaped, columns) == size) {
        fputs(escaped, out);
    } else {
        fwrite(escaped, 1, bytes_that_fit(escaped, columns - strlen(ellipsis)), out);
        fputs(ellipsis, out);
    }
    free(escaped);
}

void output_end_line_with(struct output *output, const char *text, size_t columns_used) {
    if (output->columns == 0)
        text_print(output->stream, text);
    else if (output->columns < columns_used + FEWEST_COLUMNS_FOR_TEXT)
        print_cut(output->stream, text, FEWEST_COLUMNS_FOR_TEXT);
    else
        print_cut(output->stream, text, output->columns - columns_used);
    fputc('\n', output->stream);
}

bool output_finish(struct output *output) {
    if (fclose(output->stream) != 0)
        xmalloc_failed(output->size);

    struct sigaction previous;
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &previous);
    bool written =
        fwrite(output->bytes, 1, output->size, stdout) == output->size && fflush(stdout) == 0;
    int error = errno;
    clearerr(stdout);
    sigaction(SIGPIPE, &previous, NULL);

    free(output->bytes);
    return written || error == EPIPE || complain("cannot write the report: %s", strerror(error));
}

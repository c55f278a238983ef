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
#include "cli/pager.h"
#include "cli/progress.h"
#include "preload/control/text.h"
#include "proto/format.h"

enum { FEWEST_COLUMNS_FOR_TEXT = 16 };

static const char ellipsis[] = "...";

void output_begin(struct output *output) {
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    *output = (struct output){
        .columns = window.ws_col,
        .rows = window.ws_row,
        .has_colour = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && terminal &&
                      strcmp(terminal, "dumb") != 0,
    };
    output->stream = open_memory_stream(&output->bytes, &output->size);
}

void output_style(struct output *output, enum style style) {
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0",   [STYLE_STRONG] = "0;1", [STYLE_FAINT] = "0;2",
        [STYLE_MORE] = "0;31", [STYLE_LESS] = "0;34",  [STYLE_WARNING] = "0;33",
    };
    if (output->has_colour && style != output->style)
        fprintf(output->stream, "\33[%sm", codes[style]);
    output->style = style;
}

char *output_escape(const char *text) {
    char *escaped;
    size_t size;
    FILE *stream = open_memory_stream(&escaped, &size);
    text_print(stream, text);
    fclose(stream);
    return escaped;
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
    char *escaped = output_escape(text);
    if (!escaped[bytes_that_fit(escaped, columns)]) {
        fputs(escaped, out);
    } else {
        fwrite(escaped, 1, bytes_that_fit(escaped, columns - strlen(ellipsis)), out);
        fputs(ellipsis, out);
    }
    free(escaped);
}

static size_t columns_left(const struct output *output, size_t columns_used) {
    return output->columns < columns_used + FEWEST_COLUMNS_FOR_TEXT
               ? FEWEST_COLUMNS_FOR_TEXT
               : output->columns - columns_used;
}

static void end_line(struct output *output) {
    output_style(output, STYLE_PLAIN);
    fputc('\n', output->stream);
}

void output_end_line_with(struct output *output, const char *text, size_t columns_used) {
    if (output->columns == 0)
        text_print(output->stream, text);
    else
        print_cut(output->stream, text, columns_left(output, columns_used));
    end_line(output);
}

void output_prose(struct output *output, size_t columns_used, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = vformatted(format, arguments), *escaped = output_escape(text), *rest = escaped;
    va_end(arguments);
    while (output->columns) {
        size_t fitting = bytes_that_fit(rest, columns_left(output, columns_used));
        if (!rest[fitting])
            break;
        const char *space = memrchr(rest + 1, ' ', fitting);
        int length = (int)(space ? (size_t)(space - rest) : fitting);
        fprintf(output->stream, "%.*s\n%*s", length, rest, (int)columns_used, "");
        rest += length + (space != NULL);
    }
    fputs(rest, output->stream);
    end_line(output);
    free(escaped);
    free(text);
}

static bool fills_the_screen(const struct output *output) {
    size_t lines = 0;
    for (size_t i = 0; i < output->size; i++)
        lines += output->bytes[i] == '\n';
    return lines >= output->rows;
}

bool output_finish(struct output *output) {
    if (fclose(output->stream) != 0)
        xmalloc_failed(output->size);
    progress_end();
    if (output->is_paged && fills_the_screen(output))
        pager_start();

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

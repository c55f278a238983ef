#include "cli/page/page.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/page/page_data.h"
#include "proto/gzip.h"

extern const unsigned char page_html[]; /* Made by bundle.py, from web/. */

static void print_base64(FILE *out, const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t start = 0; start < size; start += 3) {
        size_t count = MIN(size - start, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes[start + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            fputc(i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=', out);
    }
}

static ssize_t compress_into(void *writer, const char *bytes, size_t size) {
    gzip_write(writer, (const uint8_t *)bytes, size);
    return (ssize_t)size;
}

void page_write(FILE *out, const struct window *window) {
    struct gzip_writer *writer = gzip_writer_create();
    FILE *json = fopencookie(writer, "w", (cookie_io_functions_t){.write = compress_into});
    if (!json)
        xmalloc_failed(BUFSIZ);
    page_data_print(json, window);
    fclose(json);
    size_t size;
    uint8_t *compressed = gzip_writer_finish(writer, &size);

    /* As base64, no name can reach the HTML parser. */
    fputs((const char *)page_html, out);
    fputs("<script id=\"data\" type=\"application/gzip\">", out);
    print_base64(out, compressed, size);
    fputs("</script>\n", out);
    free(compressed);
}

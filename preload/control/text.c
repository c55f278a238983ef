#include "preload/control/text.h"

#include "proto/utf8.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FILE_NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* The marks that reverse the direction of text are included: they can disguise a line. */
static bool is_control(uint32_t character) {
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void text_print(FILE *out, const char *text) {
    while (*text) {
        uint32_t character;
        size_t length = utf8_decode(text, &character);
        if (length && !is_control(character)) {
            fwrite(text, 1, length, out);
            text += length;
        } else {
            fprintf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}

void text_print_json(FILE *out, const char *text) {
    fputc('"', out);
    while (*text) {
        uint32_t character;
        size_t length = utf8_decode(text, &character);
        if (!length)
            fputs("\\ufffd", out);
        else if (is_control(character))
            fprintf(out, "\\u%04x", character);
        else if (character == '"' || character == '\\')
            fprintf(out, "\\%c", (int)character);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}

void text_print_shell_word(FILE *out, const char *text) {
    if (*text && !text[strspn(text, FILE_NAME_CHARACTERS "/.,:=+@%")]) {
        fputs(text, out);
        return;
    }
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    }
    fputc('\'', out);
}

void text_to_file_name_part(char part[FILE_NAME_PART_SIZE], const char *text) {
    size_t used = 0;
    while (*text && used < FILE_NAME_PART_SIZE - 1) {
        uint32_t character;
        size_t length = utf8_decode(text, &character);
        part[used++] = strchr(FILE_NAME_CHARACTERS, *text) ? *text : '_';
        text += length ? length : 1;
    }
    part[used] = '\0';
}

#include "preload/control/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FILE_NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* Returns the character's length in bytes, or 0 where the bytes are not valid UTF-8. */
static size_t decode_character(const char *text, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *character = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] > 0xf7)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

/* The marks that reverse the direction of text are included: they can disguise a line. */
static bool is_control(uint32_t character) {
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void text_print(FILE *out, const char *text) {
    while (*text) {
        uint32_t character;
        size_t length = decode_character(text, &character);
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
        size_t length = decode_character(text, &character);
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
        size_t length = decode_character(text, &character);
        part[used++] = strchr(FILE_NAME_CHARACTERS, *text) ? *text : '_';
        text += length ? length : 1;
    }
    part[used] = '\0';
}

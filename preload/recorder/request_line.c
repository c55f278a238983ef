#include "preload/recorder/request_line.h"

enum { LONGEST_METHOD = 24, UUID_LENGTH = 36, SLASHES_BEFORE_HOST = 2 };

static void append(struct request_line *line, char letter) {
    if (line->length < sizeof line->name - 1)
        line->name[line->length++] = letter;
}

static void append_text(struct request_line *line, const char *text) {
    while (*text)
        append(line, *text++);
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool ends_path(char letter) {
    return letter == ' ' || letter == '?' || letter == '#';
}

static enum line_step in_method(struct request_line *line, char letter) {
    if (letter == ' ' && line->length)
        return LINE_TARGET;
    bool fits = (letter >= 'A' && letter <= 'Z') || (line->length && letter == '-');
    if (!fits || line->length >= LONGEST_METHOD)
        return LINE_NOT_HTTP;
    append(line, letter);
    return LINE_METHOD;
}

static enum line_step begin_segment(struct request_line *line, const char *separator) {
    append_text(line, separator);
    line->segment_start = line->length;
    line->progress = 0;
    line->is_number = line->is_uuid = true;
    return LINE_PATH;
}

static enum line_step in_query(struct request_line *line, char letter) {
    line->progress = 0;
    return letter == ' ' ? LINE_VERSION : LINE_QUERY;
}

static enum line_step at_target(struct request_line *line, char letter) {
    if (letter == '/')
        return begin_segment(line, " /");
    if (letter != '*')
        return ends_path(letter) ? LINE_NOT_HTTP : LINE_AUTHORITY;
    append_text(line, " *");
    return LINE_QUERY;
}

/* A proxy is sent http://host/path, or for CONNECT host:port. */
static enum line_step in_authority(struct request_line *line, char letter) {
    if (letter == '/' && line->progress++ == SLASHES_BEFORE_HOST)
        return begin_segment(line, " /");
    if (!ends_path(letter))
        return LINE_AUTHORITY;
    if (line->progress == SLASHES_BEFORE_HOST)
        append_text(line, " /");
    return in_query(line, letter);
}

static bool fits_uuid(unsigned place, char letter) {
    bool is_dash = place == 8 || place == 13 || place == 18 || place == 23;
    return place < UUID_LENGTH && (is_dash ? letter == '-' : hex_digit_value(letter) >= 0);
}

static enum line_step in_path(struct request_line *line, char letter) {
    if (letter != '/' && !ends_path(letter)) {
        line->is_number = line->is_number && is_digit(letter);
        line->is_uuid = line->is_uuid && fits_uuid(line->progress, letter);
        line->progress += line->progress < UUID_LENGTH;
        append(line, letter);
        return LINE_PATH;
    }
    if ((line->is_number && line->progress) || (line->is_uuid && line->progress == UUID_LENGTH)) {
        line->length = line->segment_start;
        append_text(line, ":id");
    }
    return letter == '/' ? begin_segment(line, "/") : in_query(line, letter);
}

static enum line_step in_version(struct request_line *line, char letter) {
    static const char prefix[] = "HTTP/1.";
    size_t place = line->progress++, minor_place = sizeof prefix - 1;
    if (place <= minor_place)
        return (place < minor_place ? letter == prefix[place] : is_digit(letter)) ? LINE_VERSION
                                                                                  : LINE_NOT_HTTP;
    if (letter != '\n')
        return letter == '\r' && place == minor_place + 1 ? LINE_VERSION : LINE_NOT_HTTP;
    line->name[line->length] = '\0';
    return LINE_DONE;
}

typedef enum line_step step_function(struct request_line *line, char letter);

/* A loop for each step, so that no byte costs a choice among them. */
static inline __attribute__((always_inline)) const char *
read_while(struct request_line *line, enum line_step step, step_function *take, const char *at,
           const char *end) {
    while (line->step == step && at < end) {
        char letter = *at++;
        bool is_control = (unsigned char)letter < ' ' || letter == '\x7f';
        line->step = is_control && step != LINE_VERSION ? LINE_NOT_HTTP : take(line, letter);
    }
    return at;
}

size_t request_line_read(struct request_line *restrict line, const char *restrict bytes,
                         size_t size) {
    const char *at = bytes, *end = bytes + size;
    at = read_while(line, LINE_METHOD, in_method, at, end);
    at = read_while(line, LINE_TARGET, at_target, at, end);
    at = read_while(line, LINE_AUTHORITY, in_authority, at, end);
    at = read_while(line, LINE_PATH, in_path, at, end);
    at = read_while(line, LINE_QUERY, in_query, at, end);
    return read_while(line, LINE_VERSION, in_version, at, end) - bytes;
}

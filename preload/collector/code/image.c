#include "preload/collector/code/image.h"

#include "preload/collector/base/run.h"
#include "preload/control/text.h"
#include "proto/array.h"
#include "proto/format.h"

#include <libiberty/hashtab.h>
#include <stdlib.h>
#include <string.h>

static char *quote_command_line(const struct join_message *join) {
    char *text = NULL;
    size_t length, size = join->command_line_size;
    size = size < sizeof join->command_line ? size : sizeof join->command_line;
    FILE *out = open_memory_stream(&text, &length);
    for (size_t used = 0; used < size;) {
        char *argument = xstrndup(join->command_line + used, size - used);
        fputs(used ? " " : "", out);
        text_print_shell_word(out, argument);
        used += strlen(argument) + 1;
        free(argument);
    }
    fputs(size == sizeof join->command_line ? " ..." : "", out);
    fclose(out);
    return text;
}

struct image *image_create(const struct join_message *join) {
    struct image *image = XCNEW(struct image);
    image->users = 1;
    image->program = xstrndup(join->program, sizeof join->program - 1);
    image->command_line = quote_command_line(join);
    image->is_selected = settings_select_program(&run.settings, image->program);
    return image;
}

struct image *image_use(struct image *image) {
    image->users++;
    return image;
}

void image_release(struct image *image) {
    if (--image->users)
        return;
    for (size_t i = 0; i < image->module_count; i++) {
        binary_release(image->modules[i]->binary);
        free(image->modules[i]);
    }
    if (image->stacks)
        htab_delete(image->stacks);
    free(image->modules);
    free(image->program);
    free(image->command_line);
    free(image);
}

size_t image_number_module(struct image *image, const struct module_record *record, pid_t pid) {
    struct module module = {.binary = binary_get(record, pid),
                            .load_bias = record->load_bias,
                            .start = record->start,
                            .end = record->end,
                            .is_program = record->role == MODULE_PROGRAM,
                            .is_profiler = record->role == MODULE_PROFILER,
                            .segment_count = record->segment_count};
    memcpy(module.segments, record->segments, sizeof module.segments);
    size_t number = image->module_count;
    while (number && (image->modules[number - 1]->binary != module.binary ||
                      image->modules[number - 1]->start != module.start))
        number--;
    if (number || image->module_count == MOST_IMAGE_MODULES) {
        binary_release(module.binary);
        return number;
    }
    ARRAY_APPEND(image->modules, image->module_count, XDUP(struct module, &module));
    return image->module_count;
}

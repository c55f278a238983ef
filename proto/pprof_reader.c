/* The message is walked once for each table, in the order in which tables refer to each other, and
 * only one entry is decoded at a time. */
#include "proto/pprof_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/array.h"
#include "proto/format.h"
#include "proto/gzip.h"
#include "proto/profile.pb-c.h"
#include "proto/wire_field.h"

/* Numbers of the fields of Profile. */
enum {
    FIELD_SAMPLE = 2,
    FIELD_MAPPING = 3,
    FIELD_LOCATION = 4,
    FIELD_FUNCTION = 5,
    FIELD_STRING = 6,
    FIELD_TIME = 9,
    FIELD_LAST_KNOWN = 15,
};

struct id_pair {
    uint64_t in_file;
    uint32_t in_profile;
};

struct id_map {
    struct id_pair *pairs; /* Sorted once its table has been read. */
    size_t count;
};

struct reader {
    struct wire_bytes message;
    struct profile *profile;
    profile_string *strings;
    size_t string_count;
    struct id_map mappings, functions, locations;
    char *error; /* The first problem. Once it is set, the profile will be thrown away. */
};

__attribute__((format(printf, 2, 3))) static void fail(struct reader *reader, const char *format,
                                                       ...) {
    if (reader->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    reader->error = vformatted(format, arguments);
    va_end(arguments);
}

static int compare_ids_in_file(const void *left, const void *right) {
    const struct id_pair *a = left, *b = right;
    return ARRAY_ORDER(a->in_file, b->in_file);
}

static void id_map_add(struct id_map *map, uint64_t in_file, uint32_t in_profile) {
    ARRAY_APPEND(map->pairs, map->count, ((struct id_pair){in_file, in_profile}));
}

/* Returns 0 for an unknown id. */
static uint32_t id_map_find(const struct id_map *map, uint64_t in_file) {
    if (map->count == 0)
        return 0;
    if (in_file - 1 < map->count && map->pairs[in_file - 1].in_file == in_file)
        return map->pairs[in_file - 1].in_profile;
    struct id_pair key = {.in_file = in_file};
    struct id_pair *pair = bsearch(&key, map->pairs, map->count, sizeof key, compare_ids_in_file);
    return pair ? pair->in_profile : 0;
}

static void sort_ids(struct reader *reader, struct id_map *map, const char *entry_name) {
    if (map->count == 0)
        return;
    qsort(map->pairs, map->count, sizeof *map->pairs, compare_ids_in_file);
    for (size_t i = 1; i < map->count; i++)
        if (map->pairs[i].in_file == map->pairs[i - 1].in_file)
            fail(reader, "corrupt profile: two %ss have the id %" PRIu64, entry_name,
                 map->pairs[i].in_file);
}

static uint64_t checked_id(struct reader *reader, uint64_t id, const char *entry_name) {
    if (id == 0)
        fail(reader, "corrupt profile: a %s has the id 0", entry_name);
    return id;
}

static uint32_t resolve_id(struct reader *reader, const struct id_map *map, uint64_t in_file,
                           const char *entry_name) {
    uint32_t id = id_map_find(map, in_file);
    if (id == 0)
        fail(reader, "corrupt profile: there is no %s %" PRIu64, entry_name, in_file);
    return id;
}

static profile_string resolve_string(struct reader *reader, int64_t index) {
    if ((uint64_t)index < reader->string_count)
        return reader->strings[index];
    fail(reader, "corrupt profile: there is no string %" PRId64, index);
    return 0;
}

static const char *resolve_text(struct reader *reader, int64_t index) {
    return reader->profile->strings[resolve_string(reader, index)];
}

static void *unpack(struct reader *reader, const ProtobufCMessageDescriptor *type,
                    struct wire_bytes bytes) {
    if (bytes.size > PPROF_MAX_ENTRY_BYTES) {
        fail(reader, "too large: one entry takes more than %d MiB", PPROF_MAX_ENTRY_BYTES >> 20);
        return NULL;
    }
    void *message = protobuf_c_message_unpack(type, NULL, bytes.size, bytes.start);
    if (!message)
        fail(reader, "corrupt profile: a %s message is malformed", type->short_name);
    return message;
}

static bool is_table(uint32_t field_number) {
    return field_number >= FIELD_SAMPLE && field_number <= FIELD_STRING;
}

static void check_framing(struct reader *reader) {
    struct wire_bytes rest = reader->message;
    size_t time_count = 0;
    bool tables_are_delimited = true;
    for (struct wire_field field; wire_field_next(&rest, &field);) {
        time_count += field.number == FIELD_TIME;
        tables_are_delimited &= field.is_delimited || !is_table(field.number);
    }
    if (reader->message.size == 0)
        fail(reader, "empty: it holds no profile");
    else if (rest.size > 0 || !tables_are_delimited)
        fail(reader, "not a pprof profile, or a truncated one");
    else if (time_count > 1)
        fail(reader, "several profiles joined end to end: give them as separate files");
}

static void add_string(struct reader *reader, struct wire_bytes bytes) {
    char *text = xmemdup(bytes.start, bytes.size, bytes.size + 1);
    /* A NUL would hide the rest of the string. As an invalid byte it becomes U+FFFD. */
    for (size_t i = 0; i < bytes.size; i++)
        if (text[i] == '\0')
            text[i] = (char)0xff;
    ARRAY_APPEND(reader->strings, reader->string_count, profile_add_string(reader->profile, text));
    free(text);
}

static void read_strings(struct reader *reader) {
    struct wire_bytes rest = reader->message;
    for (struct wire_field field; !reader->error && wire_field_next(&rest, &field);)
        if (field.number == FIELD_STRING)
            add_string(reader, field.payload);
    if (reader->string_count == 0)
        fail(reader, "not a pprof profile, or a truncated one: it has no string table");
    else if (reader->strings[0] != 0)
        fail(reader, "not a pprof profile: its first string is not empty");
}

static void add_header(struct reader *reader, const Perftools__Profiles__Profile *header) {
    struct profile *profile = reader->profile;
    if (header->n_sample_type > PPROF_MAX_SAMPLE_TYPES)
        fail(reader, "too large: it has more than %d sample types", PPROF_MAX_SAMPLE_TYPES);
    for (size_t i = 0; i < header->n_sample_type && !reader->error; i++)
        profile_add_sample_type(profile, resolve_text(reader, header->sample_type[i]->type),
                                resolve_text(reader, header->sample_type[i]->unit));
    for (size_t i = 0; i < header->n_comment; i++)
        profile_add_comment(profile, resolve_text(reader, header->comment[i]));
    if (header->period_type) {
        profile->period_type.type = resolve_string(reader, header->period_type->type);
        profile->period_type.unit = resolve_string(reader, header->period_type->unit);
    }
    profile->period = header->period;
    profile->time_ns = header->time_nanos;
    profile->duration_ns = header->duration_nanos;
    profile->default_sample_type = resolve_string(reader, header->default_sample_type);
    profile->drop_frames = resolve_string(reader, header->drop_frames);
    profile->keep_frames = resolve_string(reader, header->keep_frames);
}

/* The header is every known field outside the tables. Gathered, they make a small Profile. */
static void read_header(struct reader *reader) {
    uint8_t *gathered = xmalloc(reader->message.size);
    size_t size = 0;
    struct wire_bytes rest = reader->message;
    for (struct wire_field field; !reader->error && wire_field_next(&rest, &field);) {
        if (is_table(field.number) || field.number > FIELD_LAST_KNOWN)
            continue;
        memcpy(gathered + size, field.whole.start, field.whole.size);
        size += field.whole.size;
    }
    Perftools__Profiles__Profile *header = unpack(reader, &perftools__profiles__profile__descriptor,
                                                  (struct wire_bytes){gathered, size});
    free(gathered);
    if (header) {
        add_header(reader, header);
        protobuf_c_message_free_unpacked(&header->base, NULL);
    }
}

static void add_mapping(struct reader *reader, const void *entry) {
    const Perftools__Profiles__Mapping *message = entry;
    struct profile_mapping mapping = {
        .start = message->memory_start,
        .limit = message->memory_limit,
        .file_offset = message->file_offset,
        .filename = resolve_string(reader, message->filename),
        .build_id = resolve_string(reader, message->build_id),
        .has_functions = message->has_functions,
        .has_filenames = message->has_filenames,
        .has_line_numbers = message->has_line_numbers,
        .has_inline_frames = message->has_inline_frames,
    };
    id_map_add(&reader->mappings, checked_id(reader, message->id, "mapping"),
               profile_add_mapping(reader->profile, &mapping));
}

static void add_function(struct reader *reader, const void *entry) {
    const Perftools__Profiles__Function *message = entry;
    struct profile_function function = {
        .name = resolve_string(reader, message->name),
        .system_name = resolve_string(reader, message->system_name),
        .filename = resolve_string(reader, message->filename),
        .start_line = message->start_line,
    };
    id_map_add(&reader->functions, checked_id(reader, message->id, "function"),
               profile_add_function(reader->profile, &function));
}

static void add_location(struct reader *reader, const void *entry) {
    const Perftools__Profiles__Location *message = entry;
    struct profile_line *lines = XNEWVEC(struct profile_line, message->n_line);
    for (size_t i = 0; i < message->n_line; i++) {
        const Perftools__Profiles__Line *line = message->line[i];
        lines[i].function_id =
            resolve_id(reader, &reader->functions, line->function_id, "function");
        lines[i].line = line->line;
    }
    struct profile_location location = {
        .address = message->address,
        /* As in pprof, an unknown mapping counts as none. */
        .mapping_id = id_map_find(&reader->mappings, message->mapping_id),
        .line_count = message->n_line,
        .lines = lines,
    };
    id_map_add(&reader->locations, checked_id(reader, message->id, "location"),
               profile_add_location(reader->profile, &location));
    free(lines);
}

static struct profile_label resolve_label(struct reader *reader,
                                          const Perftools__Profiles__Label *message) {
    struct profile_label label = {
        .key = resolve_string(reader, message->key),
        .text = resolve_string(reader, message->str),
    };
    if (label.text == 0) {
        label.number = message->num;
        label.unit = resolve_string(reader, message->num_unit);
    }
    return label;
}

static void add_sample(struct reader *reader, const void *entry) {
    const Perftools__Profiles__Sample *message = entry;
    size_t type_count = reader->profile->sample_type_count;
    if (type_count == 0)
        fail(reader, "corrupt profile: it has samples but no sample types");
    else if (message->n_value != type_count)
        fail(reader, "corrupt profile: a sample has %zu values for %zu sample types",
             message->n_value, type_count);
    else if (message->n_label > PPROF_MAX_LABELS)
        fail(reader, "too large: a sample has more than %d labels", PPROF_MAX_LABELS);
    if (reader->error)
        return;

    uint32_t *stack = XNEWVEC(uint32_t, message->n_location_id);
    for (size_t i = 0; i < message->n_location_id; i++)
        stack[i] = resolve_id(reader, &reader->locations, message->location_id[i], "location");
    struct profile_label *labels = XNEWVEC(struct profile_label, message->n_label);
    for (size_t i = 0; i < message->n_label; i++)
        labels[i] = resolve_label(reader, message->label[i]);

    struct profile_sample sample = {
        .location_count = message->n_location_id,
        .location_ids = stack,
        .label_count = message->n_label,
        .labels = labels,
        .values = message->value,
    };
    profile_add_sample(reader->profile, &sample);
    free(stack);
    free(labels);
}

static void read_table(struct reader *reader, uint32_t field_number,
                       const ProtobufCMessageDescriptor *type,
                       void (*add)(struct reader *reader, const void *entry)) {
    struct wire_bytes rest = reader->message;
    for (struct wire_field field; !reader->error && wire_field_next(&rest, &field);) {
        if (field.number != field_number)
            continue;
        ProtobufCMessage *entry = unpack(reader, type, field.payload);
        if (entry) {
            add(reader, entry);
            protobuf_c_message_free_unpacked(entry, NULL);
        }
    }
}

static struct profile *decode_message(struct wire_bytes message, char **error) {
    struct reader reader = {.message = message, .profile = profile_create()};
    check_framing(&reader);
    read_strings(&reader);
    read_header(&reader);
    read_table(&reader, FIELD_MAPPING, &perftools__profiles__mapping__descriptor, add_mapping);
    sort_ids(&reader, &reader.mappings, "mapping");
    read_table(&reader, FIELD_FUNCTION, &perftools__profiles__function__descriptor, add_function);
    sort_ids(&reader, &reader.functions, "function");
    read_table(&reader, FIELD_LOCATION, &perftools__profiles__location__descriptor, add_location);
    sort_ids(&reader, &reader.locations, "location");
    read_table(&reader, FIELD_SAMPLE, &perftools__profiles__sample__descriptor, add_sample);

    free(reader.strings);
    free(reader.mappings.pairs);
    free(reader.functions.pairs);
    free(reader.locations.pairs);
    if (!reader.error)
        return reader.profile;
    *error = reader.error;
    profile_destroy(reader.profile);
    return NULL;
}

struct profile *pprof_decode(const uint8_t *bytes, size_t size, char **error) {
    if (size > PPROF_MAX_BYTES) {
        *error = formatted("too large: more than %d MiB", PPROF_MAX_BYTES >> 20);
        return NULL;
    }
    if (!gzip_has_magic(bytes, size))
        return decode_message((struct wire_bytes){bytes, size}, error);

    uint8_t *inflated = gzip_inflate(bytes, size, PPROF_MAX_BYTES, &size, error);
    if (!inflated)
        return NULL;
    struct profile *profile = decode_message((struct wire_bytes){inflated, size}, error);
    free(inflated);
    return profile;
}

struct profile *pprof_read_file(const char *path, char **error) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        *error = xstrdup(strerror(errno));
        return NULL;
    }

    /* One byte past the limit is enough for pprof_decode to refuse it. */
    uint8_t *bytes = NULL;
    size_t size = 0, capacity = 0;
    while (size == capacity && size <= PPROF_MAX_BYTES) {
        capacity = MIN(2 * capacity + BUFSIZ, (size_t)PPROF_MAX_BYTES + 1);
        bytes = xrealloc(bytes, capacity);
        size += fread(bytes + size, 1, capacity - size, file);
    }

    struct profile *profile = NULL;
    if (ferror(file))
        *error = xstrdup(strerror(errno));
    else
        profile = pprof_decode(bytes, size, error);
    fclose(file);
    free(bytes);
    return profile;
}

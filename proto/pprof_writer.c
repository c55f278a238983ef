/* Protobuf messages laid end to end read as one message. So each entry is written as a Profile of
 * its own, straight into the compressor, and the whole message never exists in memory. */
#include "proto/pprof_writer.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

#include "proto/gzip.h"
#include "proto/profile.pb-c.h"

#define EMPTY_PART PERFTOOLS__PROFILES__PROFILE__INIT

struct writer {
    ProtobufCBuffer sink; /* First, so that protobuf-c's pointer to it is one to the writer. */
    struct gzip_writer *gzip;
};

static void append_to_gzip(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes) {
    gzip_write(((struct writer *)sink)->gzip, bytes, size);
}

static void write_part(struct writer *writer, const Perftools__Profiles__Profile *part) {
    perftools__profiles__profile__pack_to_buffer(part, &writer->sink);
}

static Perftools__Profiles__ValueType value_type_message(struct profile_value_type value_type) {
    Perftools__Profiles__ValueType message = PERFTOOLS__PROFILES__VALUE_TYPE__INIT;
    message.type = value_type.type;
    message.unit = value_type.unit;
    return message;
}

static void write_sample_type(struct writer *writer, struct profile_value_type sample_type) {
    Perftools__Profiles__ValueType message = value_type_message(sample_type), *entry = &message;
    Perftools__Profiles__Profile part = EMPTY_PART;
    part.n_sample_type = 1;
    part.sample_type = &entry;
    write_part(writer, &part);
}

static void write_sample(struct writer *writer, const struct profile_sample *sample,
                         size_t value_count) {
    Perftools__Profiles__Sample message = PERFTOOLS__PROFILES__SAMPLE__INIT, *entry = &message;
    message.n_value = value_count;
    message.value = sample->values;
    message.n_location_id = sample->location_count;
    message.location_id = XNEWVEC(uint64_t, sample->location_count);
    for (uint32_t i = 0; i < sample->location_count; i++)
        message.location_id[i] = sample->location_ids[i];

    Perftools__Profiles__Label *labels = XNEWVEC(Perftools__Profiles__Label, sample->label_count);
    message.label = XNEWVEC(Perftools__Profiles__Label *, sample->label_count);
    for (uint32_t i = 0; i < sample->label_count; i++) {
        const struct profile_label *label = &sample->labels[i];
        if (label->key == 0) /* Parca would refuse the whole file. */
            continue;
        labels[i] = (Perftools__Profiles__Label)PERFTOOLS__PROFILES__LABEL__INIT;
        labels[i].key = label->key;
        labels[i].str = label->text;
        labels[i].num = label->text ? 0 : label->number;
        labels[i].num_unit = label->text ? 0 : label->unit;
        message.label[message.n_label++] = &labels[i];
    }

    Perftools__Profiles__Profile part = EMPTY_PART;
    part.n_sample = 1;
    part.sample = &entry;
    write_part(writer, &part);
    free(message.location_id);
    free(message.label);
    free(labels);
}

static void write_mapping(struct writer *writer, const struct profile_mapping *mapping,
                          uint32_t id) {
    Perftools__Profiles__Mapping message = PERFTOOLS__PROFILES__MAPPING__INIT, *entry = &message;
    message.id = id;
    message.memory_start = mapping->start;
    message.memory_limit = mapping->limit;
    message.file_offset = mapping->file_offset;
    message.filename = mapping->filename;
    message.build_id = mapping->build_id;
    message.has_functions = mapping->has_functions;
    message.has_filenames = mapping->has_filenames;
    message.has_line_numbers = mapping->has_line_numbers;
    message.has_inline_frames = mapping->has_inline_frames;

    Perftools__Profiles__Profile part = EMPTY_PART;
    part.n_mapping = 1;
    part.mapping = &entry;
    write_part(writer, &part);
}

static void write_location(struct writer *writer, const struct profile_location *location,
                           uint32_t id) {
    Perftools__Profiles__Location message = PERFTOOLS__PROFILES__LOCATION__INIT, *entry = &message;
    message.id = id;
    message.mapping_id = location->mapping_id;
    message.address = location->address;

    Perftools__Profiles__Line *lines = XNEWVEC(Perftools__Profiles__Line, location->line_count);
    message.n_line = location->line_count;
    message.line = XNEWVEC(Perftools__Profiles__Line *, location->line_count);
    for (uint32_t i = 0; i < location->line_count; i++) {
        lines[i] = (Perftools__Profiles__Line)PERFTOOLS__PROFILES__LINE__INIT;
        lines[i].function_id = location->lines[i].function_id;
        lines[i].line = location->lines[i].line;
        message.line[i] = &lines[i];
    }

    Perftools__Profiles__Profile part = EMPTY_PART;
    part.n_location = 1;
    part.location = &entry;
    write_part(writer, &part);
    free(message.line);
    free(lines);
}

static void write_function(struct writer *writer, const struct profile_function *function,
                           uint32_t id) {
    Perftools__Profiles__Function message = PERFTOOLS__PROFILES__FUNCTION__INIT, *entry = &message;
    message.id = id;
    message.name = function->name;
    message.system_name = function->system_name;
    message.filename = function->filename;
    message.start_line = function->start_line;

    Perftools__Profiles__Profile part = EMPTY_PART;
    part.n_function = 1;
    part.function = &entry;
    write_part(writer, &part);
}

static void write_strings_and_header(struct writer *writer, const struct profile *profile) {
    Perftools__Profiles__ValueType period_type = value_type_message(profile->period_type);
    Perftools__Profiles__Profile part = EMPTY_PART;
    part.n_string_table = profile->string_count;
    part.string_table = (char **)profile->strings;
    part.drop_frames = profile->drop_frames;
    part.keep_frames = profile->keep_frames;
    part.time_nanos = profile->time_ns;
    part.duration_nanos = profile->duration_ns;
    part.period_type = &period_type;
    part.period = profile->period;
    part.default_sample_type = profile->default_sample_type;
    part.n_comment = profile->comment_count;
    part.comment = XNEWVEC(int64_t, profile->comment_count);
    for (size_t i = 0; i < profile->comment_count; i++)
        part.comment[i] = profile->comments[i];
    write_part(writer, &part);
    free(part.comment);
}

uint8_t *pprof_encode(const struct profile *profile, size_t *size) {
    struct writer writer = {.sink.append = append_to_gzip, .gzip = gzip_writer_create()};
    for (size_t i = 0; i < profile->sample_type_count; i++)
        write_sample_type(&writer, profile->sample_types[i]);
    for (size_t i = 0; i < profile->sample_count; i++)
        write_sample(&writer, &profile->samples[i], profile->sample_type_count);
    for (size_t i = 0; i < profile->mapping_count; i++)
        write_mapping(&writer, &profile->mappings[i], i + 1);
    for (size_t i = 0; i < profile->location_count; i++)
        write_location(&writer, &profile->locations[i], i + 1);
    for (size_t i = 0; i < profile->function_count; i++)
        write_function(&writer, &profile->functions[i], i + 1);
    write_strings_and_header(&writer, profile);
    return gzip_writer_finish(writer.gzip, size);
}

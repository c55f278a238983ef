#include "cli/grpc/info_text.h"

#include "cli/grpc/service.h"
#include "proto/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void describe_message(const ProtobufCMessage *message, const char *prefix,
                             struct reply *reply);

/* proto3 cannot tell 0 from a figure that the server does not have, so people are not shown it. */
static void describe_number(const char *key, int64_t number, struct reply *reply) {
    reply_number(reply, key, number);
    const char *name = strrchr(key, '.');
    if (name && !strcmp(name, ".Mode"))
        reply_say(reply, "%-42s %04" PRIo64, key, number);
    else if (number || (name && !strcmp(name, ".ID")))
        reply_say(reply, "%-42s %" PRId64, key, number);
}

static void describe_part(const char *key, const ProtobufCMessage *part, struct reply *reply) {
    if (part->descriptor == &google__protobuf__timestamp__descriptor) {
        const Google__Protobuf__Timestamp *time = (const void *)part;
        describe_number(key, service_time_ns(time->seconds, time->nanos), reply);
    } else if (part->descriptor == &google__protobuf__duration__descriptor) {
        const Google__Protobuf__Duration *time = (const void *)part;
        describe_number(key, service_time_ns(time->seconds, time->nanos), reply);
    } else {
        char *prefix = concat(key, ".", NULL);
        describe_message(part, prefix, reply);
        free(prefix);
    }
}

static void describe_field(const char *key, ProtobufCType type, const void *value,
                           struct reply *reply) {
    switch (type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        if (*(ProtobufCMessage *const *)value)
            describe_part(key, *(ProtobufCMessage *const *)value, reply);
        break;
    case PROTOBUF_C_TYPE_STRING:
        reply_text(reply, key, *(char *const *)value);
        if (**(char *const *)value)
            reply_say(reply, "%-42s %s", key, *(char *const *)value);
        break;
    case PROTOBUF_C_TYPE_INT32:
        describe_number(key, *(const int32_t *)value, reply);
        break;
    case PROTOBUF_C_TYPE_UINT32:
        describe_number(key, *(const uint32_t *)value, reply);
        break;
    default:
        describe_number(key, *(const int64_t *)value, reply);
    }
}

static void describe_message(const ProtobufCMessage *message, const char *prefix,
                             struct reply *reply) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        char *key = concat(prefix, field->name, NULL);
        if (field->label != PROTOBUF_C_LABEL_REPEATED)
            describe_field(key, field->type, (const char *)message + field->offset, reply);
        free(key);
    }
}

static void list_environment(const Proto__ProcessStats *process, struct reply *reply) {
    if (!process->n_environ)
        reply_say(reply, "the server sends no environment; `prof serve` needs --expose-env");
    for (size_t i = 0; i < process->n_environ; i++) {
        char *name = xstrdup(process->environ[i]), *value = name;
        reply_say(reply, "%-42s %s", "ProcessStats.Environ", name);
        reply_item(reply, "environment");
        reply_text(reply, "name", strsep(&value, "="));
        reply_text(reply, "value", value ? value : "");
        free(name);
    }
}

void info_text_describe(const Proto__InfoType *info, bool with_environment, struct reply *reply) {
    describe_message(&info->base, "", reply);
    const Proto__ProcessStats *process = info->processstats;
    for (size_t i = 0; process && i < process->n_groups; i++) {
        const Proto__IDName *group = process->groups[i];
        reply_say(reply, "%-42s %d(%s)", "ProcessStats.Groups", group->id, group->name);
        reply_item(reply, "groups");
        reply_number(reply, "gid", group->id);
        reply_text(reply, "group", group->name);
    }
    if (process && with_environment)
        list_environment(process, reply);
}

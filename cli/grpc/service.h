/* What ProfileService's enums stand for in libprof, for the server and the client. */
#pragma once

#include "preload/control/settings.h"
#include "proto/profile_service.pb-c.h"

enum { VARIABLE_COUNT = 4, LOOKUP_COUNT = 5, RECORDING_COUNT = 2 };

struct variable {
    const char *setting, *unit; /* The unit of the service's number, as the setting spells it. */
    enum kind kind;
};

extern const struct variable variable_table[VARIABLE_COUNT];
extern const enum kind lookup_kinds[LOOKUP_COUNT], recording_kinds[RECORDING_COUNT];

/* The position of the kind that has the same data as `kind`, or -1. */
int service_kind_number(const enum kind *kinds, int count, enum kind kind);

/* The service's number for a value of the setting. `auto` is 100. */
bool variable_parse(const struct variable *variable, const char *text, int64_t *rate,
                    struct problem *problem);

/* For a Duration or a Timestamp. A time too long to fit becomes the longest that does. */
int64_t service_time_ns(int64_t seconds, int32_t nanos);

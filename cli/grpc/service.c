#include "cli/grpc/service.h"

enum { GO_CPU_HZ = 100 };

const struct variable variable_table[VARIABLE_COUNT] = {
    [PROTO__PROFILE_VARIABLE__MemProfileRate] = {"heap_rate", "", KIND_HEAP},
    [PROTO__PROFILE_VARIABLE__CPUProfileRate] = {"cpu_hz", "", KIND_CPU},
    [PROTO__PROFILE_VARIABLE__MutexProfileFraction] = {"mutex_fraction", "", KIND_MUTEX},
    [PROTO__PROFILE_VARIABLE__BlockProfileRate] = {"block_rate", "ns", KIND_BLOCK},
};

const enum kind lookup_kinds[LOOKUP_COUNT] = {
    [PROTO__LOOKUP_PROFILE__profileTypeHeap] = KIND_HEAP,
    [PROTO__LOOKUP_PROFILE__profileTypeMutex] = KIND_MUTEX,
    [PROTO__LOOKUP_PROFILE__profileTypeBlock] = KIND_BLOCK,
    [PROTO__LOOKUP_PROFILE__profileTypeThreadCreate] = KIND_THREADCREATE,
    [PROTO__LOOKUP_PROFILE__profileTypeGoRoutine] = KIND_THREADS,
};

const enum kind recording_kinds[RECORDING_COUNT] = {
    [PROTO__NON_LOOKUP_PROFILE__profileTypeCPU] = KIND_CPU,
    [PROTO__NON_LOOKUP_PROFILE__profileTypeTrace] = KIND_TRACE,
};

int service_kind_number(const enum kind *kinds, int count, enum kind kind) {
    for (int number = 0; number < count; number++)
        if (kind_table[kinds[number]].source == kind_table[kind].source)
            return number;
    return -1;
}

bool variable_parse(const struct variable *variable, const char *text, int64_t *rate,
                    struct problem *problem) {
    const struct setting *setting = setting_find(variable->setting, problem);
    struct settings settings = {0};
    if (!setting_assign(setting, &settings, text, problem))
        return false;
    *rate = settings.cpu_hz == CPU_HZ_AUTO ? GO_CPU_HZ
                                           : *(int64_t *)((char *)&settings + setting->offset);
    return true;
}

int64_t service_time_ns(int64_t seconds, int32_t nanos) {
    int64_t time_ns;
    if (__builtin_mul_overflow(seconds, SECOND_NS, &time_ns) ||
        __builtin_add_overflow(time_ns, nanos, &time_ns))
        return seconds < 0 ? INT64_MIN : INT64_MAX;
    return time_ns;
}

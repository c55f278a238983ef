/* What libprof.h calls. */
#include "preload/include/libprof.h"
#include "preload/recorder/command_client.h"
#include "preload/recorder/spans.h"
#include "shim/next.h"

HOOK uint64_t libprof_scope_begin(const char *name, unsigned flags) {
    return spans_begin_scope(name, flags & PROF_SAVE);
}

HOOK void libprof_scope_end(uint64_t scope) {
    spans_end_scope(scope);
}

HOOK void libprof_scope_attach(uint64_t scope) {
    spans_attach(scope);
}

HOOK void libprof_label(const char *key, const char *value) {
    spans_label(key, value);
}

HOOK void libprof_frame(void) {
    spans_begin_frame();
}

HOOK int libprof_command(const char *line, char *reply, size_t size) {
    return command_client_run(line, reply, size) ? 0 : -1;
}

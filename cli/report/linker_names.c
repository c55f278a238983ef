/* A crafted symbol can keep the demangler busy for ever, so it runs in a child with a limit on its
 * CPU time. The names that it does not get to stay as they are. */
#include "cli/report/linker_names.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/report/tool.h"
#include "preload/symbols/demangle.h"
#include "proto/array.h"

enum { MOST_CPU_SECONDS = 3 };

static bool is_mangled(const struct profile *profile, uint32_t id) {
    const struct profile_function *function = &profile->functions[id - 1];
    const char *symbol = profile_function_name(profile, id);
    return (!function->name || function->name == function->system_name) &&
           (strncmp(symbol, "_Z", 2) == 0 || strncmp(symbol, "_R", 2) == 0);
}

static void write_names(const struct profile *profile, const size_t *mangled, size_t count,
                        FILE *out) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS});
    for (size_t i = 0; i < count; i++) {
        char name[DEMANGLED_NAME_SIZE];
        demangle_symbol(profile_function_name(profile, mangled[i] + 1), name);
        fwrite(name, 1, strlen(name) + 1, out);
        fflush(out);
    }
}

void linker_names_demangle(struct profile *profile) {
    size_t *mangled = NULL, count = 0;
    for (size_t i = 0; i < profile->function_count; i++)
        if (is_mangled(profile, i + 1))
            ARRAY_APPEND(mangled, count, i);
    if (count == 0)
        return;

    FILE *names = tool_scratch_file();
    pid_t child = fork();
    if (child == 0) {
        write_names(profile, mangled, count, names);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    rewind(names);
    char *name = NULL;
    size_t capacity = 0;
    for (size_t i = 0; i < count && getdelim(&name, &capacity, '\0', names) > 0; i++)
        profile->functions[mangled[i]].name = profile_add_string(profile, name);
    free(name);
    fclose(names);
    free(mangled);
}

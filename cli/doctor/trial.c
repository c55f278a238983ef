#include "cli/doctor/trial.h"

#include "cli/doctor/child.h"
#include "cli/doctor/patient.h"
#include "cli/launch.h"
#include "preload/control/settings.h"
#include "proto/conventions.h"
#include "proto/format.h"
#include "proto/pprof_reader.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

const char *trial_own_path(void) {
    return (const char *)getauxval(AT_EXECFN); /* Unlike /proc/self/exe, it needs no /proc. */
}

/* The verdicts are about the machine, whatever the user has exported. */
static void forget_settings(void) {
    unsetenv("LD_PRELOAD");
    for (size_t i = 0; environ[i];) {
        char *name = xstrndup(environ[i], strcspn(environ[i], "="));
        bool is_ours = settings_claim(environ[i]) || !strcmp(name, TREE_VARIABLE);
        i = is_ours && strchr(environ[i], '=') && unsetenv(name) == 0 ? 0 : i + 1;
        free(name);
    }
}

static bool prepare_to_work(const void *folder) {
    forget_settings();
    setenv(SETTING_PREFIX "DIR", folder, 1);
    setenv(SETTING_PREFIX "PROFILES", "cpu", 1);
    setenv(SETTING_PREFIX "CPU_TIMER", "perf", 1);
    setenv(SETTING_PREFIX "CPU_HZ", "1000", 1);
    setenv(SETTING_PREFIX "SCOPE", PATIENT_FUNCTION, 1);
    return launch_set_preload(false);
}

static bool prepare_to_load(const void *unused) {
    (void)unused;
    forget_settings();
    setenv(SETTING_PREFIX "START", "manual", 1);
    setenv(SETTING_PREFIX "FIFO", "off", 1);
    return setenv("LD_PRELOAD", "libprof.so", 1) == 0;
}

static bool has_comment(const struct profile *profile, const char *beginning) {
    for (size_t i = 0; i < profile->comment_count; i++)
        if (!strncmp(profile->strings[profile->comments[i]], beginning, strlen(beginning)))
            return true;
    return false;
}

static bool has_libc_lines(const struct profile *profile) {
    for (size_t i = 0; i < profile->location_count; i++) {
        const struct profile_location *location = &profile->locations[i];
        if (!location->mapping_id || !location->line_count || !location->lines[0].line)
            continue;
        const char *path = profile->strings[profile->mappings[location->mapping_id - 1].filename];
        if (!strncmp(lbasename(path), "libc.so", strlen("libc.so")))
            return true;
    }
    return false;
}

/* Returns whether it was the CPU profile. */
static bool read_profile(struct trial *trial, const char *path) {
    char *error;
    struct profile *profile = pprof_read_file(path, &error);
    if (!profile) {
        free(error);
        return false;
    }
    bool is_cpu = profile_find_sample_type(profile, "cpu") >= 0;
    if (is_cpu) {
        trial->has_cpu_timer =
            !has_comment(profile, COMMENT_NOTE "a thread could not get a CPU timer");
        trial->has_perf_samples = has_comment(profile, "cpu timer: perf");
        trial->has_libunwind = !has_comment(profile, COMMENT_NOTE "libunwind cannot be loaded");
    }
    if (profile_find_sample_type(profile, "spans") >= 0)
        trial->has_timed_calls = profile->sample_count > 0;
    if (profile_find_sample_type(profile, "goroutine") >= 0)
        trial->sees_blocked_threads = profile_find_string(profile, "blocked") &&
                                      !profile_find_string(profile, "[not visible]");
    trial->has_libc_lines |= has_libc_lines(profile);
    profile_destroy(profile);
    return is_cpu;
}

/* Returns whether it had a CPU profile. */
static bool read_and_remove(struct trial *trial, const char *folder) {
    bool has_cpu_profile = false;
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        char *path = formatted("%s/%s", folder, entry->d_name);
        if (*entry->d_name != '.')
            has_cpu_profile |= read_profile(trial, path);
        unlink(path);
        free(path);
    }
    if (listing)
        closedir(listing);
    rmdir(folder);
    return has_cpu_profile;
}

static char *complaint_of(const struct child *patient) {
    char *line = child_line(patient, "libprof: ");
    line = line ? line : child_line(patient, "prof: ");
    return line ? line : child_line(patient, "");
}

struct trial trial_run(void) {
    struct trial trial = {0};
    const char *temporary = getenv("TMPDIR");
    temporary = temporary && *temporary == '/' ? temporary : "/tmp";
    char *folder = formatted("%s/prof-doctor-XXXXXX", temporary);
    if (mkdtemp(folder)) {
        struct child patient;
        child_run(&patient, (const char *[]){trial_own_path(), "doctor", PATIENT_WORKS, NULL},
                  prepare_to_work, folder);
        if (!read_and_remove(&trial, folder) || !patient.succeeded)
            trial.failure = complaint_of(&patient);
        trial.library = child_line(&patient, PATIENT_LIBRARY);
        char *fifo = child_line(&patient, "fifo: /");
        trial.fifo = fifo ? concat("/", fifo, NULL) : NULL;
        free(fifo);
    } else {
        trial.failure = formatted("cannot make a folder in %s: %s", temporary, strerror(errno));
    }
    free(folder);
    return trial;
}

void trial_clear(struct trial *trial) {
    free(trial->failure);
    free(trial->library);
    free(trial->fifo);
    *trial = (struct trial){0};
}

char *trial_preload_by_name(void) {
    struct child patient;
    child_run(&patient, (const char *[]){trial_own_path(), "doctor", PATIENT_LOADS, NULL},
              prepare_to_load, NULL);
    return child_line(&patient, PATIENT_LIBRARY);
}

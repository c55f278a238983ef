#include "cli/report/input.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/complain.h"
#include "cli/report/folder.h"
#include "proto/array.h"
#include "proto/pprof_reader.h"
#include "proto/profile_merge.h"

static const char default_folder[] = "libprof.out/latest";

const char *comment_after(const struct profile *profile, size_t index, const char *prefix) {
    const char *comment = profile->strings[profile->comments[index]];
    return strncmp(comment, prefix, strlen(prefix)) == 0 ? comment + strlen(prefix) : NULL;
}

const char *first_comment_after(const struct profile *profile, const char *prefix) {
    const char *text = NULL;
    for (size_t i = 0; i < profile->comment_count && !text; i++)
        text = comment_after(profile, i, prefix);
    return text;
}

static bool same_window(const struct profile *a, const struct profile *b) {
    const char *window_a = first_comment_after(a, COMMENT_WINDOW);
    const char *window_b = first_comment_after(b, COMMENT_WINDOW);
    return window_a && window_b && strcmp(window_a, window_b) == 0;
}

bool input_is_one_window(const struct input *input) {
    for (size_t i = 1; i < input->file_count; i++)
        if (!same_window(input->files[0].summary, input->files[i].summary))
            return false;
    return true;
}

static struct profile *summarize(const struct profile *profile) {
    struct profile *summary = profile_create();
    summary->duration_ns = profile->duration_ns;
    for (size_t i = 0; i < profile->comment_count; i++)
        profile_add_comment(summary, profile->strings[profile->comments[i]]);
    for (size_t i = 0; i < profile->sample_type_count; i++)
        profile_add_sample_type(summary, profile->strings[profile->sample_types[i].type],
                                profile->strings[profile->sample_types[i].unit]);

    int64_t *totals = XCNEWVEC(int64_t, profile->sample_type_count);
    for (size_t i = 0; i < profile->sample_count; i++)
        for (size_t j = 0; j < profile->sample_type_count; j++)
            totals[j] = profile_value_sum(totals[j],
                                          profile_value_magnitude(profile->samples[i].values[j]));
    profile_add_sample(summary, &(struct profile_sample){.values = totals});
    free(totals);
    return summary;
}

/* `consequence` ends the complaint if the file cannot be read. */
static struct profile *read_file(const char *path, const char *consequence) {
    char *error = NULL;
    struct profile *profile = pprof_read_file(path, &error);
    if (!profile)
        complain("%s: %s%s", path, error, consequence);
    free(error);
    return profile;
}

/* Takes over the profile. */
static bool add_profile(struct input *input, const char *path, struct profile *profile) {
    struct input_file file = {xstrdup(path), summarize(profile)};
    ARRAY_APPEND(input->files, input->file_count, file);
    if (!input->profile) {
        input->profile = profile;
        return true;
    }
    char *error = NULL;
    bool merged = profile_merge(input->profile, profile, &error);
    if (!merged)
        complain("%s and %s: %s", input->files[0].path, path, error);
    free(error);
    profile_destroy(profile);
    return merged;
}

static bool add_file(struct input *input, const char *path) {
    struct profile *profile = read_file(path, "");
    return profile && add_profile(input, path, profile);
}

static bool add_window(struct input *input, char *const *candidates) {
    if (!add_file(input, candidates[0]))
        return false;
    const struct profile *newest = input->files[input->file_count - 1].summary;
    if (!first_comment_after(newest, COMMENT_WINDOW))
        return true;

    for (char *const *path = candidates + 1; *path; path++) {
        /* A damaged file may well be of an older run, so it does not stop the report. */
        struct profile *profile = read_file(*path, " (left out)");
        if (!profile || !same_window(newest, profile))
            profile_destroy(profile);
        else if (!add_profile(input, *path, profile))
            return false;
    }
    return true;
}

static bool add_folder(struct input *input, const char *folder, enum kind kind) {
    char **candidates = folder_newest_window_candidates(folder, kind);
    bool added = candidates && add_window(input, candidates);
    freeargv(candidates);
    return added;
}

static bool add_argument(struct input *input, const char *path, enum kind kind) {
    /* A path that is missing goes the folder's way, which says how to record a profile. */
    struct stat status;
    if (stat(path, &status) != 0 || S_ISDIR(status.st_mode))
        return add_folder(input, path, kind);
    return add_file(input, path);
}

bool input_load(struct input *input, char *const *arguments, size_t count, enum kind kind) {
    *input = (struct input){0};
    if (count == 0)
        return add_folder(input, default_folder, kind);
    for (size_t i = 0; i < count; i++)
        if (!add_argument(input, arguments[i], kind))
            return false;
    return true;
}

void input_free(struct input *input) {
    for (size_t i = 0; i < input->file_count; i++) {
        free(input->files[i].path);
        profile_destroy(input->files[i].summary);
    }
    free(input->files);
    profile_destroy(input->profile);
}

#include "cli/report/input.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/complain.h"
#include "cli/download.h"
#include "cli/grpc/client.h"
#include "cli/progress.h"
#include "cli/report/folder.h"
#include "proto/array.h"
#include "proto/pprof_reader.h"
#include "proto/profile_merge.h"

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
    summary->time_ns = profile->time_ns;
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
    progress_step("reading", path);
    char *error = NULL;
    struct profile *profile = pprof_read_file(path, &error);
    if (!profile)
        complain("%s: %s%s", path, error, consequence);
    free(error);
    return profile;
}

/* Takes over the profile. */
static bool add_profile(struct input *input, const char *path, struct profile *profile) {
    struct input_file file = {xstrdup(path), false, summarize(profile)};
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

static bool add_those_of_window(struct input *input, char *const *paths,
                                const struct profile *model) {
    for (; *paths && first_comment_after(model, COMMENT_WINDOW); paths++) {
        /* A damaged file may well be of an older run, so it does not stop the report. */
        struct profile *profile = read_file(*paths, " (left out)");
        if (!profile || !same_window(model, profile))
            profile_destroy(profile);
        else if (!add_profile(input, *paths, profile))
            return false;
    }
    return true;
}

static bool add_folder(struct input *input, const char *folder, enum kind kind) {
    char **candidates = folder_newest_window_candidates(folder, kind);
    bool added = candidates && add_file(input, candidates[0]);
    if (added) {
        struct input_file *newest = &input->files[input->file_count - 1];
        newest->leads_folder = true;
        added = add_those_of_window(input, candidates + 1, newest->summary);
    }
    freeargv(candidates);
    return added;
}

/* A path that is missing goes the folder's way, which says how to record a profile. */
static bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static bool has_file(const struct input *input, const char *path) {
    for (size_t i = 0; i < input->file_count; i++)
        if (strcmp(input->files[i].path, path) == 0)
            return true;
    return false;
}

/* Several arguments may lead to one file: a shell's *.pprof names every kind. */
static bool add_file_beside(struct input *input, const char *path, const char *kind) {
    char *beside = folder_path_of_kind(path, kind);
    bool is_fine =
        !beside || !is_file(beside) || has_file(input, beside) || add_file(input, beside);
    free(beside);
    return is_fine;
}

static bool add_file_as(struct input *input, const char *path, const char *kind) {
    char *named = folder_kind_in_name(path);
    bool serves = !named || folder_kind_serves(named, kind);
    free(named);
    return serves ? has_file(input, path) || add_file(input, path)
                  : add_file_beside(input, path, kind);
}

static bool add_url(struct input *input, const char *url, enum kind kind,
                    const struct remote_options *remote) {
    struct reply reply = {0};
    char *name = remote_name(url), *error = NULL;
    struct profile *profile = NULL;
    if (remote_is_grpc(url) ? grpc_fetch(url, remote, kind, &reply) : download(url, remote, &reply))
        profile = pprof_decode(reply.data, reply.data_size, &error);
    if (error)
        complain("%s: %s", name, error);
    bool is_added = profile && add_profile(input, name, profile);
    reply_clear(&reply);
    free(error);
    free(name);
    return is_added;
}

static bool add_argument(struct input *input, const char *path, enum kind kind,
                         const struct remote_options *remote) {
    enum kind chosen = kind == KIND_COUNT ? KIND_CPU : kind;
    if (remote_is_grpc(path) || remote_is_http(path))
        return add_url(input, path, chosen, remote);
    if (!is_file(path))
        return add_folder(input, path, chosen);
    return kind == KIND_COUNT ? add_file(input, path)
                              : add_file_as(input, path, kind_table[kind].name);
}

bool input_load(struct input *input, const struct words *arguments, enum kind kind,
                const struct remote_options *remote) {
    *input = (struct input){.arguments = *arguments};
    for (size_t i = 0; i < arguments->count; i++)
        if (!add_argument(input, arguments->items[i], kind, remote))
            return false;
    return input->profile || complain("%s is of another kind, and no %s profile lies beside it",
                                      arguments->items[0], kind_table[kind].name);
}

bool input_load_beside(struct input *input, const struct input *anchor, const char *kind) {
    *input = (struct input){.arguments = anchor->arguments};
    bool is_fine = true;
    for (size_t i = 0; is_fine && i < anchor->file_count; i++) {
        const struct input_file *file = &anchor->files[i];
        if (!file->leads_folder)
            continue;
        char **candidates = folder_candidates_beside(file->path, kind);
        is_fine = first_comment_after(file->summary, COMMENT_WINDOW)
                      ? add_those_of_window(input, candidates, file->summary)
                      : add_file_beside(input, file->path, kind);
        freeargv(candidates);
    }
    for (size_t i = 0; is_fine && i < anchor->arguments.count; i++)
        is_fine = add_file_beside(input, anchor->arguments.items[i], kind);
    return is_fine;
}

void input_free(struct input *input) {
    for (size_t i = 0; i < input->file_count; i++) {
        free(input->files[i].path);
        profile_destroy(input->files[i].summary);
    }
    free(input->files);
    profile_destroy(input->profile);
}

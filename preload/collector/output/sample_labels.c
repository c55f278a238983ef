#include "preload/collector/output/sample_labels.h"

static struct profile_label text_label(struct profile *profile, const char *key, const char *text) {
    return (struct profile_label){profile_add_string(profile, key),
                                  .text = profile_add_string(profile, text)};
}

void sample_labels_prepare(struct sample_labels *labels, struct profile *profile,
                           const struct snapshot *snapshot) {
    struct labels users;
    struct problem unused;
    labels_parse(snapshot->labels, &users, &unused);
    *labels = (struct sample_labels){.profile = profile,
                                     .count_unit = profile_add_string(profile, "count"),
                                     .time_unit = profile_add_string(profile, "nanoseconds"),
                                     .settings_count = users.count,
                                     .pid = snapshot->has_ids ? snapshot->pid : 0};
    for (enum own_label key = 0; key < OWN_LABEL_COUNT; key++)
        labels->keys[key] = profile_add_string(profile, own_label_keys[key]);
    for (size_t i = 0; i < users.count; i++)
        labels->from_settings[i] = text_label(profile, users.pairs[i].key, users.pairs[i].value);
}

/* A sample may have a key only once. */
static void add_unless_present(struct sample_labels *labels, struct profile_label label) {
    for (size_t i = 0; i < labels->count; i++)
        if (labels->list[i].key == label.key)
            return;
    labels->list[labels->count++] = label;
}

static void add_string(struct sample_labels *labels, enum own_label key, profile_string text) {
    if (text)
        labels->list[labels->count++] = (struct profile_label){labels->keys[key], .text = text};
}

static void add_text(struct sample_labels *labels, enum own_label key, const char *text) {
    add_string(labels, key, text ? profile_add_string(labels->profile, text) : 0);
}

static void add_number(struct sample_labels *labels, enum own_label key, profile_string unit,
                       int64_t number) {
    labels->list[labels->count++] =
        (struct profile_label){labels->keys[key], .unit = unit, .number = number};
}

static void add_id(struct sample_labels *labels, enum own_label key, uint64_t id) {
    if (id)
        add_number(labels, key, labels->count_unit, (int64_t)id);
}

/* A scope's label takes the place of the setting's. */
static void begin(struct sample_labels *labels, const struct span_marks *marks,
                  const char *thread_name, uint64_t tid) {
    const struct scope_path *path = marks->path;
    labels->count = 0;
    for (const struct scope_label *label = path ? path->labels : NULL; label;
         label = label->earlier)
        add_unless_present(labels, text_label(labels->profile, label->key, label->value));
    for (size_t i = 0; i < labels->settings_count; i++)
        add_unless_present(labels, labels->from_settings[i]);
    add_id(labels, LABEL_PID, labels->pid);
    add_text(labels, LABEL_THREAD, thread_name);
    add_id(labels, LABEL_TID, tid);
    add_text(labels, LABEL_SCOPE, path ? path->name : NULL);
    add_id(labels, LABEL_SPAN, marks->scope);
    add_text(labels, LABEL_ROOT_SCOPE, path && path->parent ? scope_path_root(path)->name : NULL);
    add_id(labels, LABEL_ROOT_SPAN, marks->root_scope);
    add_id(labels, LABEL_FRAME, marks->frame);
}

void sample_labels_of_key(struct sample_labels *labels, const struct sample_key *key,
                          profile_string lock_name) {
    begin(labels, &key->marks, key->thread_name, key->tid);
    add_string(labels, LABEL_LOCK, lock_name);
    add_text(labels, LABEL_WAIT, wait_kind_name(key->wait));
    add_text(labels, LABEL_STATE, thread_state_name(key->state));
    add_id(labels, LABEL_HOLDER, key->holder_tid);
}

void sample_labels_of_span(struct sample_labels *labels, const struct span_row *span) {
    begin(labels, &span->marks, span->thread_name, span->tid);
    add_id(labels, LABEL_PARENT_SPAN, span->parent);
    add_number(labels, span->bucket_ns ? LABEL_BUCKET : LABEL_START, labels->time_unit,
               span->bucket_ns ? span->bucket_ns : span->began_ns);
}

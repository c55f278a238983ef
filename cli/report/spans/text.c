#include "cli/report/spans/findings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/costs.h"
#include "proto/format.h"

enum { CAUSE_INDENT = 4, TIME_WIDTH = 9 };

static struct value_text time_text(int64_t ns) {
    return value_format(ns, "nanoseconds");
}

static char *describe_group(const struct findings *findings, const struct span_group *group) {
    if (!group->is_frame || findings->table->frame_group_count == 1)
        return xstrdup(group->name);
    return formatted("frame of %s (tid %" PRId64 ")", group->thread, group->tid);
}

static void print_durations(struct output *output, const struct durations *durations,
                            const char *name) {
    int used = fprintf(output->stream, "%9" PRId64 " %9s %9s %9s %9s  ", durations->count,
                       time_text(durations->median_ns).text, time_text(durations->p99_ns).text,
                       time_text(durations->longest_ns).text, time_text(durations->total_ns).text);
    output_end_line_with(output, name, used);
}

static void print_groups(struct output *output, const struct findings *findings) {
    output_style(output, STYLE_STRONG);
    output_end_line_with(output, "    count    median       p99       max     total  name", 0);
    for (size_t i = 0; i < findings->groups_shown; i++) {
        char *name = describe_group(findings, findings->groups[i]);
        print_durations(output, &findings->groups[i]->own, name);
        free(name);
        if (findings->spans->is_difference) {
            output_style(output, STYLE_FAINT);
            print_durations(output, &findings->groups[i]->base, "  in the base");
        }
    }
    if (findings->groups_shown < findings->table->group_count)
        fprintf(output->stream, "(%zu more; --names 0 shows all)\n",
                findings->table->group_count - findings->groups_shown);
}

static void print_span_title(struct output *output, const struct findings *findings,
                             const struct span *span) {
    const struct span_group *group = &findings->table->groups[span->group];
    char number[24], owner[48] = "", comparison[80] = "";
    snprintf(number, sizeof number, "%" PRId64, span->number);
    if (group->is_frame ? findings->table->frame_group_count > 1
                        : findings->spans->input.file_count > 1)
        snprintf(owner, sizeof owner, " of %s %" PRId64, group->is_frame ? "tid" : "pid",
                 group->is_frame ? span->tid : span->pid);
    if (group->own.count > 1 && group->own.median_ns > 0)
        snprintf(comparison, sizeof comparison, ", %.1f times the median",
                 (double)span->duration_ns / (double)group->own.median_ns);
    output_style(output, STYLE_STRONG);
    output_prose(output, 0, "%s%s%s%s: %s%s, at %s", group->name, group->is_frame ? " " : ", span ",
                 number, owner, time_text(span->duration_ns).text, comparison,
                 time_text(span->start_ns).text);
}

static size_t begin_cause(struct output *output, int64_t extra_ns) {
    output_style(output, STYLE_MORE);
    int used = fprintf(output->stream, "%*s  ", CAUSE_INDENT + TIME_WIDTH - 2,
                       extra_ns ? value_format_change(extra_ns, "nanoseconds").text : "");
    output_style(output, STYLE_PLAIN);
    return used;
}

static void print_cause(struct output *output, const struct cause *cause) {
    const char *doing = cause->is_waiting ? (cause->inside ? ", waiting in " : ", waiting")
                                          : (cause->inside ? ", in " : "");
    char *text = concat(cause->function, doing, cause->inside ? cause->inside : "",
                        cause->caller ? " (called by " : NULL, cause->caller, ")", NULL);
    output_end_line_with(output, text, begin_cause(output, cause->extra_ns));
    free(text);
}

static void print_blame(struct output *output, const struct findings *findings,
                        const struct slow_span *slow) {
    const struct blame *blame = &slow->blame;
    for (size_t i = 0; i < blame->cause_count; i++)
        print_cause(output, &blame->causes[i]);
    bool is_mostly_unseen = blame->sampled_ns < slow->span->duration_ns / 2;
    if (is_mostly_unseen && !findings->samples->is_filtered &&
        !strcmp(findings->samples->kind, "cpu"))
        output_prose(output, begin_cause(output, 0),
                     "CPU samples cover only %s of it; a wall profile shows what it waited for",
                     time_text(blame->sampled_ns).text);
    else if (blame->cause_count == 0)
        output_prose(output, begin_cause(output, 0), "%s",
                     blame->sampled_ns ? "no function stands out" : "no sample was taken in it");
}

static void print_legend(struct output *output, const struct findings *findings) {
    fputc('\n', output->stream);
    if (!findings->samples) {
        output_prose(output, 0,
                     "To see why they were slow, record the wall or the cpu profile too.");
        return;
    }
    const struct span *first = findings->slowest->span;
    output_prose(output, 0,
                 "+ is the %s time that a function took beyond its mean in the other spans of that "
                 "name.",
                 strcmp(findings->samples->kind, "cpu") ? "wall" : "CPU");
    output_prose(output, 0, "For all of one span: prof top --kind %s --%s %" PRId64,
                 findings->samples->kind,
                 findings->table->groups[first->group].is_frame ? "frame" : "span", first->number);
}

static void print_slowest(struct output *output, const struct findings *findings) {
    fputc('\n', output->stream);
    if (findings->slowest_count == 0) {
        output_prose(output, 0,
                     "No such span was kept one by one: a window keeps only its slowest.");
        return;
    }
    for (size_t i = 0; i < findings->slowest_count; i++) {
        print_span_title(output, findings, findings->slowest[i].span);
        if (findings->samples)
            print_blame(output, findings, &findings->slowest[i]);
    }
    costs_print_rest(output, findings->candidate_count, findings->slowest_count);
    print_legend(output, findings);
}

void findings_print_text(struct output *output, const struct findings *findings) {
    heading_print(output, findings->spans);
    if (findings->table->group_count == 0) {
        output_prose(output, 0, "%s", heading_explain_emptiness(findings->spans));
    } else {
        print_groups(output, findings);
        print_slowest(output, findings);
    }
    heading_print_notes(output, findings->spans);
}

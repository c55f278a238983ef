#include "cli/report/spans/blame.h"

#include <math.h>
#include <stdlib.h>

#include "proto/array.h"

/* A cause has at least this share of the span's extra time, and of the span. */
static const double least_share_of_extra = 0.15, least_share_of_span = 0.03;

/* A helper hands the blame to a caller only if it makes up this much of that one's extra time. */
static const double least_share_of_caller = 0.7;

/* A function is a helper if other paths lead to it, with this share of the time that this one has.
 */
static const double least_share_elsewhere = 0.1;

/* A node of the call tree that the span has samples under. */
struct branch {
    const struct tree_node *node;
    size_t parent; /* Among the branches; NO_NODE for the root. */
    double own, blocked, typical;
    double unexplained;         /* Its extra time, less that of the causes below it. */
    double blocked_unexplained; /* Likewise. */
    size_t runtime_callee;      /* The one with the most extra time, or NO_NODE. */
};

struct inquiry {
    const struct call_tree *tree;
    size_t group;
    double other_spans;
    struct pair_index index;
    struct branch *branches;
    size_t count;
    struct cause *causes;
    size_t cause_count;
};

static double extra_of(const struct branch *branch) {
    return branch->own - branch->typical;
}

static const char *name_of(const struct inquiry *inquiry, const struct branch *branch) {
    return inquiry->tree->frames.items[branch->node->frame_id].brief;
}

static bool is_own_code(const struct inquiry *inquiry, const struct branch *branch) {
    return branch->parent != NO_NODE && !inquiry->tree->is_runtime[branch->node->frame_id];
}

static const struct branch *own_code_above(const struct inquiry *inquiry,
                                           const struct branch *branch) {
    while (branch->parent != NO_NODE)
        if (is_own_code(inquiry, branch = &inquiry->branches[branch->parent]))
            return branch;
    return NULL;
}

static void add_sample(struct inquiry *inquiry, const struct span_sample *sample) {
    size_t child = NO_NODE;
    for (size_t id = sample->node; id != NO_NODE; id = inquiry->tree->nodes[id].parent) {
        size_t place = pair_index_add(&inquiry->index, (int64_t)id, 0);
        struct branch fresh = {&inquiry->tree->nodes[id], NO_NODE, .runtime_callee = NO_NODE};
        if (place == inquiry->count)
            ARRAY_APPEND(inquiry->branches, inquiry->count, fresh);
        inquiry->branches[place].own += sample->value_ns;
        inquiry->branches[place].blocked += sample->is_blocked ? sample->value_ns : 0;
        if (child != NO_NODE)
            inquiry->branches[child].parent = place;
        child = place;
    }
}

static bool is_shared_helper(const struct inquiry *inquiry, const struct branch *branch) {
    double anywhere =
        call_tree_function_total(inquiry->tree, inquiry->group, branch->node->frame_id);
    return anywhere - branch->node->all > least_share_elsewhere * branch->node->all;
}

static void add_cause(struct inquiry *inquiry, const struct branch *culprit) {
    const struct branch *blamed = culprit, *caller = own_code_above(inquiry, culprit);
    while (caller && is_shared_helper(inquiry, blamed) &&
           culprit->unexplained >= least_share_of_caller * extra_of(caller))
        caller = own_code_above(inquiry, blamed = caller);
    const struct branch *inside = blamed == culprit ? NULL : culprit;
    bool is_waiting = culprit->blocked_unexplained - culprit->typical > culprit->unexplained / 2;
    if (culprit->runtime_callee != NO_NODE &&
        extra_of(&inquiry->branches[culprit->runtime_callee]) > culprit->unexplained / 2) {
        inside = &inquiry->branches[culprit->runtime_callee];
        is_waiting = inside->blocked > inside->own / 2;
    }

    struct cause cause = {
        .function = name_of(inquiry, blamed),
        .caller = caller ? name_of(inquiry, caller) : NULL,
        .inside = inside ? name_of(inquiry, inside) : NULL,
        .extra_ns = llround(culprit->unexplained),
        .typical_ns = llround(culprit->typical),
        .is_waiting = is_waiting,
    };
    ARRAY_APPEND(inquiry->causes, inquiry->cause_count, cause);
}

/* A child's node was made after its parent's. */
static int compare_children_first(const void *left, const void *right, void *context) {
    const struct branch *branches = context;
    return ARRAY_ORDER(branches[*(const size_t *)right].node, branches[*(const size_t *)left].node);
}

static void note_runtime_callee(struct inquiry *inquiry, size_t place) {
    struct branch *branches = inquiry->branches, *parent = &branches[branches[place].parent];
    if (parent->runtime_callee == NO_NODE ||
        extra_of(&branches[place]) > extra_of(&branches[parent->runtime_callee]))
        parent->runtime_callee = place;
}

static void find_causes(struct inquiry *inquiry, double threshold) {
    struct branch *branches = inquiry->branches;
    size_t *order = XNEWVEC(size_t, inquiry->count);
    for (size_t i = 0; i < inquiry->count; i++)
        order[i] = i;
    qsort_r(order, inquiry->count, sizeof *order, compare_children_first, branches);
    for (size_t i = 0; i < inquiry->count; i++) {
        struct branch *branch = &branches[order[i]];
        if (branch->parent == NO_NODE)
            continue;
        bool is_own = is_own_code(inquiry, branch);
        if (!is_own)
            note_runtime_callee(inquiry, order[i]);
        if (branch->unexplained < threshold || (!is_own && own_code_above(inquiry, branch)))
            continue;
        add_cause(inquiry, branch);
        for (size_t above = branch->parent; above != NO_NODE; above = branches[above].parent) {
            branches[above].unexplained -= branch->unexplained;
            branches[above].blocked_unexplained -= branch->blocked_unexplained;
        }
    }
    free(order);
}

static int compare_causes(const void *left, const void *right) {
    const struct cause *a = left, *b = right;
    return ARRAY_ORDER(b->extra_ns, a->extra_ns);
}

struct blame blame_span(const struct span_table *table, const struct evidence *evidence,
                        size_t span) {
    size_t group = table->spans[span].group;
    struct inquiry inquiry = {&evidence->tree, group,
                              .other_spans = (double)table->groups[group].own.count - 1};
    for (size_t i = 0; i < evidence->by_span[span].count; i++)
        add_sample(&inquiry, &evidence->by_span[span].items[i]);

    struct blame blame = {0};
    double threshold = 1;
    for (size_t i = 0; i < inquiry.count; i++) {
        struct branch *branch = &inquiry.branches[i];
        branch->typical = (branch->node->all - branch->own) / fmax(1, inquiry.other_spans);
        branch->unexplained = extra_of(branch);
        branch->blocked_unexplained = branch->blocked;
        if (branch->parent != NO_NODE)
            continue;
        blame.sampled_ns = llround(branch->own);
        threshold =
            fmax(least_share_of_extra * extra_of(branch),
                 least_share_of_span * fmax(branch->own, (double)table->spans[span].duration_ns));
    }
    find_causes(&inquiry, threshold);
    if (inquiry.cause_count > 0)
        qsort(inquiry.causes, inquiry.cause_count, sizeof *inquiry.causes, compare_causes);
    for (; blame.cause_count < inquiry.cause_count && blame.cause_count < MOST_CAUSES;
         blame.cause_count++)
        blame.causes[blame.cause_count] = inquiry.causes[blame.cause_count];
    pair_index_free(&inquiry.index);
    free(inquiry.branches);
    free(inquiry.causes);
    return blame;
}

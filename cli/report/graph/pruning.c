#include "cli/report/graph/pruning.h"

#include <math.h>
#include <stdlib.h>

#include "cli/report/runtime_code.h"
#include "proto/array.h"

/* Shares are of the largest node. */
static const double least_node_share = 0.005, least_edge_share = 0.015;

/* A function's own cost tells more than what only passes through it. */
enum { FLAT_WEIGHT = 4 };

/* What counts of the cost that a mere link in a chain passes on. */
static const double link_weight = 0.025;

/* Readers find their way by the functions that they know: the program's own, with names. */
static const double own_weight = 2.5;

struct node {
    double score, heaviest_in, heaviest_out;
};

static double size_of(int64_t value) {
    return fabs((double)value);
}

static int compare_scores(const void *left, const void *right, void *context) {
    const struct function_total *a = left, *b = right;
    const struct node *nodes = context;
    int by_score = ARRAY_ORDER(nodes[b->frame_id].score, nodes[a->frame_id].score);
    return by_score ? by_score : ARRAY_ORDER(a->frame_id, b->frame_id);
}

/* A link has nearly all of its cost from one caller, and passes it on to one callee. */
static void score_nodes(struct node *nodes, const struct graph *graph, const struct calls *calls,
                        const bool *is_runtime) {
    for (size_t i = 0; i < calls->count; i++) {
        const struct call *call = &calls->items[i];
        struct node *caller = &nodes[call->caller], *callee = &nodes[call->callee];
        caller->heaviest_out = fmax(caller->heaviest_out, size_of(call->value));
        callee->heaviest_in = fmax(callee->heaviest_in, size_of(call->value));
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct function_total *row = &graph->nodes.rows[i];
        struct node *node = &nodes[row->frame_id];
        double cum = size_of(row->cum),
               passed = fmin(cum, fmin(node->heaviest_in, node->heaviest_out));
        bool is_own = !is_runtime[row->frame_id] &&
                      !frame_name_is_address(graph->frames.items[row->frame_id].name);
        node->score = (FLAT_WEIGHT * size_of(row->flat) + cum - passed + link_weight * passed) *
                      (is_own ? own_weight : 1);
    }
}

static bool *keep_best_nodes(struct graph *graph, const struct view *view, size_t most,
                             double largest) {
    struct node *nodes = XCNEWVEC(struct node, graph->frames.count);
    struct calls calls = calls_compute(view->profile, view->column, &graph->frames, NULL);
    bool *is_runtime = runtime_code_find(view->profile, &graph->frames);
    score_nodes(nodes, graph, &calls, is_runtime);
    free(is_runtime);
    struct function_total *rows = graph->nodes.rows;
    qsort_r(rows, graph->nodes.count, sizeof *rows, compare_scores, nodes);
    free(calls.items);
    free(nodes);

    bool *is_kept = XCNEWVEC(bool, graph->frames.count);
    size_t kept = 0;
    for (size_t i = 0; i < graph->nodes.count && kept < most; i++) {
        if (fmax(size_of(rows[i].flat), size_of(rows[i].cum)) < least_node_share * largest)
            continue;
        is_kept[rows[i].frame_id] = true;
        rows[kept++] = rows[i];
    }
    graph->nodes.count = kept;
    return is_kept;
}

/* Each node keeps its heaviest way in, so that none floats. As many again are allowed besides. */
static void keep_best_edges(struct graph *graph, double largest) {
    bool *is_reached = XCNEWVEC(bool, graph->frames.count);
    size_t kept = 0, spare = graph->nodes.count;
    for (size_t i = 0; i < graph->edges.count; i++) {
        struct call edge = graph->edges.items[i];
        if (is_reached[edge.callee] &&
            (spare == 0 || size_of(edge.value) < least_edge_share * largest))
            continue;
        spare -= is_reached[edge.callee];
        is_reached[edge.callee] = true;
        graph->edges.items[kept++] = edge;
    }
    graph->edges.count = kept;
    free(is_reached);
}

struct graph graph_create(const struct view *view, size_t most_nodes) {
    struct graph graph = {.frames = frames_create(view->profile, FRAMES_BY_FUNCTION)};
    graph.nodes = function_totals_compute(view->profile, view->column, &graph.frames, ORDER_BY_CUM);
    graph.function_count = graph.nodes.count;
    if (graph.nodes.count == 0)
        return graph;
    double largest = size_of(graph.nodes.rows[0].cum);
    bool *is_kept = keep_best_nodes(&graph, view, rows_to_show(graph.nodes.count, most_nodes),
                                    most_nodes ? largest : 0);
    graph.edges = calls_compute(view->profile, view->column, &graph.frames, is_kept);
    if (most_nodes)
        keep_best_edges(&graph, largest);
    free(is_kept);
    return graph;
}

void graph_free(struct graph *graph) {
    frames_free(&graph->frames);
    free(graph->nodes.rows);
    free(graph->edges.items);
}

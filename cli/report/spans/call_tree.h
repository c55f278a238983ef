/* Samples summed by call path, in one tree for each group of spans.
 *
 * A path ends at the first function of the runtime below the program's own code: what nanosleep
 * calls in turn tells nobody anything. */
#pragma once

#include "cli/report/frames.h"
#include "proto/pair_index.h"

#define NO_NODE SIZE_MAX

struct tree_node {
    size_t parent; /* NO_NODE for a root, which stands for its group and has no frame. */
    uint32_t frame_id;
    double all; /* Of all spans of the group, callees included. */
};

struct call_tree {
    struct frames frames;
    bool *is_runtime; /* By frame id. */
    struct tree_node *nodes;
    size_t count;

    struct pair_index paths, functions; /* Private from here on. */
    struct function_sum *function_sums;
    size_t function_count, stack_count;
};

struct call_tree call_tree_create(const struct profile *profile);
void call_tree_free(struct call_tree *tree);

/* Returns the node at which the sample's path ends. */
size_t call_tree_add(struct call_tree *tree, size_t group, const struct profile_sample *sample,
                     double value);

/* What the group spent in a function and its callees, by whatever path. */
double call_tree_function_total(const struct call_tree *tree, size_t group, uint32_t frame_id);

#include "cli/report/spans/call_tree.h"

#include <stdlib.h>

#include "cli/report/runtime_code.h"
#include "proto/array.h"

struct function_sum {
    double all;
    size_t last_stack;
};

struct call_tree call_tree_create(const struct profile *profile) {
    struct call_tree tree = {.frames = frames_create(profile, FRAMES_BY_FUNCTION)};
    tree.is_runtime = runtime_code_find(profile, &tree.frames);
    return tree;
}

void call_tree_free(struct call_tree *tree) {
    frames_free(&tree->frames);
    free(tree->is_runtime);
    free(tree->nodes);
    free(tree->function_sums);
    pair_index_free(&tree->paths);
    pair_index_free(&tree->functions);
}

static size_t add_to_child(struct call_tree *tree, size_t parent, uint32_t key, double value) {
    size_t node = pair_index_add(&tree->paths, (int64_t)parent, key);
    if (node == tree->count)
        ARRAY_APPEND(tree->nodes, tree->count, ((struct tree_node){parent, key, 0}));
    tree->nodes[node].all += value;
    return node;
}

static void add_to_function(struct call_tree *tree, size_t group, uint32_t frame_id, double value) {
    size_t place = pair_index_add(&tree->functions, (int64_t)group, frame_id);
    if (place == tree->function_count)
        ARRAY_APPEND(tree->function_sums, tree->function_count, (struct function_sum){0});
    struct function_sum *sum = &tree->function_sums[place];
    sum->all += sum->last_stack == tree->stack_count ? 0 : value;
    sum->last_stack = tree->stack_count;
}

size_t call_tree_add(struct call_tree *tree, size_t group, const struct profile_sample *sample,
                     double value) {
    struct frame_list stack = frames_of_sample(&tree->frames, sample);
    size_t own_code = 0;
    while (own_code < stack.count && tree->is_runtime[stack.ids[own_code]])
        own_code++;
    size_t last = own_code > 0 && own_code < stack.count ? own_code - 1 : 0;

    tree->stack_count++;
    size_t node = add_to_child(tree, NO_NODE, group, value);
    for (size_t depth = stack.count; depth-- > last;) {
        node = add_to_child(tree, node, stack.ids[depth], value);
        add_to_function(tree, group, stack.ids[depth], value);
    }
    return node;
}

double call_tree_function_total(const struct call_tree *tree, size_t group, uint32_t frame_id) {
    size_t place = pair_index_find(&tree->functions, (int64_t)group, frame_id);
    return place == PAIR_NOT_FOUND ? 0 : tree->function_sums[place].all;
}

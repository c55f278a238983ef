/* The boxes of a flame graph. A box is split into the next row only when someone asks, so the
 * work follows what is wide enough to see, not the size of the profile. */

/**
 * @typedef {object} Walk What all boxes of one graph share.
 * @property {import("./call_tree.js").CallTree} tree
 * @property {import("./weights.js").Weights} weights
 * @property {"flat" | "cum"} sum What a node of a box counts for.
 * @property {boolean} towardsCallers
 */

export class Box {
    /**
     * @param {Walk} walk
     * @param {number} fn The function, or 0 for the box of everything.
     * @param {Box | null} parent
     */
    constructor(walk, fn, parent) {
        this.walk = walk;
        this.function = fn;
        this.parent = parent;
        this.now = this.base = this.width = 0;
        /** @type {number[]} The nodes whose weights make up the box. */
        this.nodes = [];
        /** @type {number[]} Towards callers: for each of those, the node for the next row. */
        this.cursors = [];
        /** @private @type {Box[] | null} */
        this.split = null;
    }

    /**
     * @param {number} node
     * @param {number} cursor
     */
    add(node, cursor) {
        const { weights, sum, towardsCallers } = this.walk;
        this.nodes.push(node);
        if (towardsCallers) this.cursors.push(cursor);
        this.width += weights.width[sum][node];
        this.now += weights.now[sum][node];
        if (weights.base) this.base += weights.base[sum][node];
    }

    /** Widest first. */
    children() {
        if (this.split) return this.split;
        const { tree, weights, towardsCallers } = this.walk;
        /** @type {Map<number, Box>} */
        const boxes = new Map();
        const boxFor = (/** @type {number} */ fn) => {
            let box = boxes.get(fn);
            if (!box) boxes.set(fn, box = new Box(this.walk, fn, this));
            return box;
        };
        this.nodes.forEach((node, i) => {
            if (towardsCallers) {
                const cursor = this.cursors[i];
                if (cursor) boxFor(tree.function[cursor]).add(node, tree.parent[cursor]);
                return;
            }
            for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child])
                if (weights.width.cum[child]) boxFor(tree.function[child]).add(child, 0);
        });
        this.split = [...boxes.values()];
        return this.split.sort((a, b) => b.width - a.width || a.function - b.function);
    }

    /** The functions that lead here from the first box. */
    path() {
        const functions = [];
        for (let box = /** @type {Box} */ (this); box.parent; box = box.parent)
            functions.push(box.function);
        return functions.reverse();
    }

    /**
     * Follows a path for as long as it exists.
     * @param {(number | undefined)[]} path
     */
    descend(path) {
        let box = /** @type {Box} */ (this);
        for (const fn of path) {
            const next = box.children().find(child => child.function === fn);
            if (!next) break;
            box = next;
        }
        return box;
    }
}

/**
 * Everything, split from the outermost callers or, if inverted, from the innermost functions.
 * @param {Walk["tree"]} tree
 * @param {Walk["weights"]} weights
 * @param {boolean} isInverted
 */
export function wholeGraph(tree, weights, isInverted) {
    const sum = isInverted ? "flat" : "cum";
    const root = new Box({ tree, weights, sum, towardsCallers: isInverted }, 0, null);
    for (let node = 0; node < (isInverted ? tree.size : 1); node++)
        if (weights.width[sum][node]) root.add(node, node);
    return root;
}

/**
 * All calls of one function as one box, split into its callers or its callees.
 * @param {Walk["tree"]} tree
 * @param {Walk["weights"]} weights
 * @param {number} fn
 * @param {boolean} towardsCallers
 */
export function graphAround(tree, weights, fn, towardsCallers) {
    const root = new Box({ tree, weights, sum: "cum", towardsCallers }, fn, null);
    for (const node of tree.outermostCallsOf(fn))
        if (weights.width.cum[node]) root.add(node, tree.parent[node]);
    return root;
}

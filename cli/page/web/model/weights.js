/* What the chosen samples add up to, at each node of the call tree and for each function. */

/** @typedef {import("./call_tree.js").CallTree} CallTree */
/** @typedef {import("./profile.js").Profile} Profile */
/**
 * @typedef {object} Sums By node, or by function.
 * @property {Float64Array} flat
 * @property {Float64Array} cum
 *
 * @typedef {object} Weights
 * @property {Sums} now
 * @property {Sums | null} base What `now` is compared with.
 * @property {Sums} width Each stack at the larger of the two, so that what has gone still shows.
 *
 * @typedef {(sample: number) => number} Share How much of a sample counts, from 0 to 1.
 */

/** @param {number} size */
function zeroSums(size) {
    return { flat: new Float64Array(size), cum: new Float64Array(size) };
}

/**
 * @param {CallTree} tree
 * @param {Sums} sums
 */
function accumulate({ parent, size }, { flat, cum }) {
    cum.set(flat);
    for (let node = size - 1; node > 0; node--) if (cum[node]) cum[parent[node]] += cum[node];
}

/** Fresh memory costs more than the sums themselves, so each weighing overwrites the last. */
export class Weigher {
    /** @param {CallTree} tree */
    constructor(tree) {
        this.tree = tree;
        this.now = zeroSums(tree.size);
        this.base = zeroSums(tree.size);
        this.width = zeroSums(tree.size);
    }

    /**
     * @param {Profile} profile
     * @param {import("./report.js").Measure} measure
     * @param {Share} shareNow
     * @param {Share | null} shareOfBase
     * @returns {Weights}
     */
    weigh(profile, measure, shareNow, shareOfBase) {
        const { tree, now, base, width } = this, { nodes } = profile;
        const values = profile.valuesOf(measure);
        // A file that is itself a difference has negative values, which belong to the other side.
        const isDifference = shareOfBase !== null || values.some(value => value < 0);
        const used = isDifference ? [now, base, width] : [now];
        for (const sums of used) sums.flat.fill(0);
        for (let sample = 0; sample < nodes.length; sample++) {
            const isNegative = values[sample] < 0, size = Math.abs(values[sample]);
            const ours = shareNow(sample), theirs = shareOfBase ? shareOfBase(sample) : 0;
            if (ours) (isNegative ? base : now).flat[nodes[sample]] += size * ours;
            if (theirs) (isNegative ? now : base).flat[nodes[sample]] += size * theirs;
        }
        if (isDifference)
            for (const node of nodes) width.flat[node] = Math.max(now.flat[node], base.flat[node]);
        for (const sums of used) accumulate(tree, sums);
        return isDifference ? { now, base, width } : { now, base: null, width: now };
    }
}

/**
 * @param {CallTree} tree
 * @param {Sums} byNode
 * @param {number} functionCount
 * @returns {Sums}
 */
export function sumByFunction(tree, byNode, functionCount) {
    const { flat, cum } = zeroSums(functionCount);
    for (let node = 1; node < tree.size; node++) {
        flat[tree.function[node]] += byNode.flat[node];
        if (tree.isOutermost[node]) cum[tree.function[node]] += byNode.cum[node];
    }
    return { flat, cum };
}

/**
 * The total of the stacks that have a matching function, each counted once.
 * @param {CallTree} tree
 * @param {Sums} byNode
 * @param {boolean[]} isMatch By function.
 */
export function sumOfMatches(tree, byNode, isMatch) {
    const isCounted = new Uint8Array(tree.size);
    let total = 0;
    for (let node = 1; node < tree.size; node++) {
        isCounted[node] = isCounted[tree.parent[node]];
        if (!isCounted[node] && isMatch[tree.function[node]]) {
            isCounted[node] = 1;
            total += byNode.cum[node];
        }
    }
    return total;
}

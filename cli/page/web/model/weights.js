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

/**
 * @param {CallTree} tree
 * @param {Float64Array} flat
 * @returns {Sums}
 */
function accumulate(tree, flat) {
    const cum = flat.slice();
    const { parent } = tree;
    for (let node = tree.size - 1; node > 0; node--) cum[parent[node]] += cum[node];
    return { flat, cum };
}

/**
 * @param {CallTree} tree
 * @param {Profile} profile
 * @param {import("./report.js").Measure} measure
 * @param {Share} shareNow
 * @param {Share | null} shareOfBase
 * @returns {Weights}
 */
export function weigh(tree, profile, measure, shareNow, shareOfBase) {
    const values = profile.valuesOf(measure);
    // A file that is itself a difference has negative values, which belong to the other side.
    const isDifference = shareOfBase !== null || values.some(value => value < 0);
    const now = new Float64Array(tree.size);
    const base = new Float64Array(isDifference ? tree.size : 0);
    for (let sample = 0; sample < profile.size; sample++) {
        const node = profile.nodes[sample], value = values[sample];
        (value < 0 ? base : now)[node] += Math.abs(value) * shareNow(sample);
        if (shareOfBase) (value < 0 ? now : base)[node] += Math.abs(value) * shareOfBase(sample);
    }
    const sums = accumulate(tree, now);
    if (!isDifference) return { now: sums, base: null, width: sums };
    const width = new Float64Array(tree.size);
    for (let node = 0; node < tree.size; node++) width[node] = Math.max(now[node], base[node]);
    return { now: sums, base: accumulate(tree, base), width: accumulate(tree, width) };
}

/**
 * @param {CallTree} tree
 * @param {Sums} byNode
 * @param {number} functionCount
 * @returns {Sums}
 */
export function sumByFunction(tree, byNode, functionCount) {
    const flat = new Float64Array(functionCount), cum = new Float64Array(functionCount);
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

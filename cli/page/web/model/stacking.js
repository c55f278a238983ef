/* Divides each bar of a series among the functions that took its time. */

import { barsOfSamples } from "./series.js";

const LARGEST_IN_TOTAL = 5, MOST_LAYERS = 9;

/**
 * @typedef {object} Layer
 * @property {number} function 0 stands for all that have no layer of their own.
 * @property {boolean} isWaiting
 * @property {Float64Array} durationsNs By bar.
 */

/**
 * Returns the way from a stack to the call in which it leaves the trunk: the path that the
 * samples of nearly every bar share, down to the loop or handler.
 * @param {import("./call_tree.js").CallTree} tree
 * @param {number[]} nodes
 */
function stepFinder(tree, nodes) {
    const counts = new Int32Array(tree.size);
    for (const node of nodes) counts[node]++;
    const leafCounts = counts.slice();
    for (let node = tree.size - 1; node > 0; node--) counts[tree.parent[node]] += counts[node];
    const steps = new Int32Array(tree.size);
    for (let node = 1; node < tree.size; node++) {
        const parent = tree.parent[node];
        // A cut or lost stack is beside the trunk, which must not end the trunk early.
        const isTrunk = !steps[parent] && counts[node] >= (parent ? 0.98 : 0.5) * counts[parent] &&
            leafCounts[node] < counts[node] / 2;
        steps[node] = isTrunk ? 0 : steps[parent] || node;
    }
    return (/** @type {number} */ node) => steps[node] || node;
}

/**
 * The largest in total, and then those that are largest in any one bar: a spike's cause is a
 * small part of the total.
 * @param {Map<number, Map<number, number>>} parts By layer key and bar.
 */
function chooseLayers(parts) {
    const sizes = [...parts].map(([key, byBar]) => {
        const size = { key, total: 0, peak: 0 };
        for (const ns of byBar.values()) {
            size.total += ns;
            size.peak = Math.max(size.peak, ns);
        }
        return size;
    });
    const steady = sizes.sort((a, b) => b.total - a.total).splice(0, LARGEST_IN_TOTAL);
    const chosen = [...steady, ...sizes.sort((a, b) => b.peak - a.peak)].slice(0, MOST_LAYERS);
    return chosen.map(size => size.key);
}

/**
 * @param {import("./call_tree.js").CallTree} tree
 * @param {import("./series.js").Series} series
 * @param {import("./profile.js").Profile | undefined} profile Of kind wall or cpu.
 * @param {boolean} byStep Otherwise by the innermost function.
 * @returns {Layer[]} From the bottom up. What they leave of a bar has no samples.
 */
export function stackBars(tree, series, profile, byStep) {
    const measure = profile && profile.measureNamed(profile.kind);
    if (!profile || !measure) return [];
    const bars = barsOfSamples(series, profile), values = profile.valuesOf(measure);
    const samples = [...bars.keys()].filter(sample => bars[sample] >= 0 && values[sample] > 0);
    const states = profile.labelColumn("state");
    const pick = byStep ? stepFinder(tree, samples.map(sample => profile.nodes[sample])) : null;

    // A sample stands for time on both sides of a bar's edges, so the sums need fitting to it.
    const sampledNs = new Float64Array(series.bars.length);
    for (const sample of samples) sampledNs[bars[sample]] += values[sample] * measure.factor;
    const coversAllTime = profile.kind === "wall" && !profile.isFiltered;
    const scales = sampledNs.map((ns, bar) =>
        Math.min(series.bars[bar].durationNs / ns, coversAllTime ? Infinity : 1));

    /** @type {Map<number, Map<number, number>>} */
    const parts = new Map();
    for (const sample of samples) {
        const node = profile.nodes[sample], bar = bars[sample];
        const isWaiting = profile.labelText(states[sample]) === "blocked";
        const key = 2 * tree.function[pick ? pick(node) : node] + Number(isWaiting);
        const byBar = parts.get(key) || new Map();
        parts.set(key, byBar);
        byBar.set(bar, (byBar.get(bar) || 0) + values[sample] * measure.factor * scales[bar]);
    }

    const layers = new Map([...chooseLayers(parts), 0, 1].map(key => [key, {
        function: key >> 1,
        isWaiting: key % 2 === 1,
        durationsNs: new Float64Array(series.bars.length),
    }]));
    for (const [key, byBar] of parts) {
        const layer = /** @type {Layer} */ (layers.get(key) || layers.get(key % 2));
        for (const [bar, ns] of byBar) layer.durationsNs[bar] += ns;
    }
    return [...layers.values()]
        .filter(layer => layer.durationsNs.some(ns => ns > 0))
        .sort((a, b) => Number(a.isWaiting) - Number(b.isWaiting));
}

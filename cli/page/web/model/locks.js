/* Pairs the holders of each lock, from the mutex profile, with its waiters, from block. */

import { sampleTest } from "./filters.js";

/**
 * @typedef {object} Side The holders or the waiters of a lock.
 * @property {number} delayNs
 * @property {number} baseDelayNs
 * @property {number} count
 * @property {Map<number, {delayNs: number, count: number, threads: Set<string>}>} stacks By node.
 *
 * @typedef {object} Lock
 * @property {string} id
 * @property {string} name
 * @property {string} pid
 * @property {string} type Mutex, condition and so on. Only waiters say.
 * @property {Side} holders
 * @property {Side} waiters
 */

/** @returns {Side} */
function emptySide() {
    return { delayNs: 0, baseDelayNs: 0, count: 0, stacks: new Map() };
}

/**
 * @param {Map<string, Lock>} locks
 * @param {import("./profile.js").Profile} profile
 * @param {"holders" | "waiters"} sideName
 * @param {[string, string][]} filters
 */
function addSide(locks, profile, sideName, filters) {
    const delay = profile.measureNamed("delay"), contentions = profile.measureNamed("contentions");
    if (!delay || !contentions) return;
    const delays = profile.valuesOf(delay), counts = profile.valuesOf(contentions);
    const [names, pids, types, threads] =
        ["lock", "pid", "wait", "thread"].map(key => profile.labelColumn(key));
    const passes = sampleTest(profile, filters);
    for (let sample = 0; sample < profile.size; sample++) {
        if (!passes(sample)) continue;
        const name = profile.labelText(names[sample]) || "(no name)";
        // Two runs share no pids, so a comparison goes by names alone.
        const pid = profile.hasBase ? "" : profile.labelText(pids[sample]);
        const id = `${pid}:${name}`;
        const lock = locks.get(id) ||
            { id, name, pid, type: "", holders: emptySide(), waiters: emptySide() };
        locks.set(id, lock);
        if (types[sample]) lock.type = profile.labelText(types[sample]);

        const side = lock[sideName], delayNs = delays[sample] * delay.factor;
        if (sample >= profile.firstBaseSample) {
            side.baseDelayNs += delayNs;
            continue;
        }
        const node = profile.nodes[sample];
        const stack = side.stacks.get(node) || { delayNs: 0, count: 0, threads: new Set() };
        side.stacks.set(node, stack);
        for (const sum of [side, stack]) {
            sum.delayNs += delayNs;
            sum.count += counts[sample];
        }
        if (threads[sample]) stack.threads.add(profile.labelText(threads[sample]));
    }
}

/**
 * @param {import("./profile.js").Profile | undefined} mutex
 * @param {import("./profile.js").Profile | undefined} block
 * @param {[string, string][]} filters
 */
export function pairLocks(mutex, block, filters) {
    /** @type {Map<string, Lock>} */
    const locks = new Map();
    if (mutex) addSide(locks, mutex, "holders", filters);
    if (block) addSide(locks, block, "waiters", filters);
    return [...locks.values()];
}

/* A series is the frames of one thread, or the scopes of one name: the bars of one chart. */

/** @typedef {import("./profile.js").Profile} Profile */
/**
 * @typedef {object} Span A frame or scope whose detail was kept. The numbers are label ids.
 * @property {string} name
 * @property {string} thread
 * @property {number} startNs
 * @property {number} durationNs
 * @property {number} pid
 * @property {number} id Its label `span`, or for a frame its label `frame`.
 * @property {Span} [parent] The scope around it.
 *
 * @typedef {object} Series
 * @property {string} id
 * @property {string} title The thread or the name; "" for all outermost scopes together.
 * @property {"frame" | "scope" | "request"} noun
 * @property {Span[]} bars
 * @property {{durationNs: number, count: number}[]} summed Spans that have no detail.
 * @property {number} count Of both sorts.
 * @property {number} pid For frames, with `tid`: the thread's label ids.
 * @property {number} tid
 * @property {Set<string>} names For scopes.
 * @property {Span[]} allScopes Those of every series, to tell what lies inside a bar.
 */

/** In place of a bar's index: of no span of the series, or of one that has no bar. */
export const OUTSIDE = -1, SUMMED = -2;

const HTTP_REQUEST = /^[A-Z]+ \//;

/**
 * Label ids stay below 2^26, so two fit in one number.
 * @param {number} pid
 * @param {number} id
 */
function scopeKey(pid, id) {
    return pid * 2 ** 26 + id;
}

/**
 * @param {Profile} spans
 * @param {Span[]} scopes
 * @param {number[]} parentIds For each scope, its label `parent_span`.
 */
function linkParents(spans, scopes, parentIds) {
    const byNumber = new Map(scopes.map(each => [`${each.pid}:${spans.labelText(each.id)}`, each]));
    scopes.forEach((scope, i) => {
        const parent = byNumber.get(`${scope.pid}:${spans.labelText(parentIds[i])}`);
        // Scopes are numbered as they begin. Insisting on that rules out a cycle in a bad file.
        if (parent && spans.labels.values[parent.id] < spans.labels.values[scope.id])
            scope.parent = parent;
    });
}

/**
 * The label `start` counts from when each process's own file began.
 * @param {Profile} spans
 */
function offsetsByPid({ sources }) {
    const firstNs = sources.reduce((ns, source) => Math.min(ns, source.startNs), Infinity);
    return new Map(sources.map(source => [String(source.pid), source.startNs - firstNs]));
}

/**
 * Frames come first, then scopes by their total time.
 * @param {Profile} spans
 * @param {import("./call_tree.js").CallTree} tree
 * @returns {Series[]}
 */
export function findSeries(spans, tree) {
    const wall = spans.measureNamed("wall"), number = spans.measureNamed("spans");
    if (!wall || !number) return [];
    const durations = spans.valuesOf(wall), counts = spans.valuesOf(number);
    const [pids, tids, threads, names, ids, parents, frames, starts] =
        ["pid", "tid", "thread", "scope", "span", "parent_span", "frame", "start"]
            .map(key => spans.labelColumn(key));
    const offsetsNs = offsetsByPid(spans);
    /** @type {Span[]} */
    const allScopes = [];
    const parentIds = [];
    /** @type {Map<string, Series>} */
    const found = new Map();
    /** @type {(id: string, title: string, noun: Series["noun"], sample: number) => Series} */
    const seriesFor = (id, title, noun, sample) => found.get(id) || {
        id, title, noun, bars: [], summed: [], count: 0, pid: pids[sample], tid: tids[sample],
        names: new Set(), allScopes,
    };

    for (let sample = 0; sample < spans.firstBaseSample; sample++) {
        const [name, thread, pid, tid] =
            [names, threads, pids, tids].map(column => spans.labelText(column[sample]));
        const node = spans.nodes[sample], owners = [];
        if (!name)
            owners.push(seriesFor(`frames:${pid}:${tid}`, `${thread} (${tid})`, "frame", sample));
        // A scope inside one of its own name is part of that one's bar.
        if (name && tree.isOutermost[node])
            owners.push(seriesFor(`scope:${name}`, name, "scope", sample));
        if (name && !tree.parent[node])
            owners.push(seriesFor("scopes", "", "scope", sample));
        const count = counts[sample];
        const durationNs = durations[sample] * wall.factor / (count || 1);
        const startNs = Number(spans.labels.values[starts[sample]]) + (offsetsNs.get(pid) || 0);
        const id = (name ? ids : frames)[sample];
        /** @type {Span} */
        const span = { name, thread, startNs, durationNs, pid: pids[sample], id };
        if (name && starts[sample]) {
            allScopes.push(span);
            parentIds.push(parents[sample]);
        }
        for (const series of owners) {
            found.set(series.id, series);
            series.names.add(name);
            series.count += count;
            if (starts[sample]) series.bars.push(span);
            else series.summed.push({ durationNs, count });
        }
    }
    linkParents(spans, allScopes, parentIds);
    for (const series of found.values())
        if ([...series.names].every(name => HTTP_REQUEST.test(name))) series.noun = "request";

    const ranked = [...found.values()]
        .filter(series => series.id !== "scopes" || series.names.size > 1)
        .map(series => ({ series, totalNs: totalNs(series) }));
    /** @param {Series} series */
    const rank = series => (series.noun === "frame" ? 0 : series.id === "scopes" ? 1 : 2);
    ranked.sort((a, b) => rank(a.series) - rank(b.series) || b.totalNs - a.totalNs);
    return ranked.map(({ series }) => series);
}

/** @param {Series} series */
function allDurations(series) {
    return [...series.bars.map(({ durationNs }) => ({ durationNs, count: 1 })), ...series.summed];
}

/** @param {Series} series */
function totalNs(series) {
    return allDurations(series).reduce((sum, each) => sum + each.durationNs * each.count, 0);
}

/**
 * By nearest rank, over all spans, with a bar or not.
 * @param {Series} series
 * @param {number[]} fractions
 */
export function percentilesNs(series, fractions) {
    const sorted = allDurations(series).sort((a, b) => a.durationNs - b.durationNs);
    return fractions.map(fraction => {
        let left = Math.ceil(fraction * series.count);
        return (sorted.find(each => (left -= each.count) <= 0) || { durationNs: 0 }).durationNs;
    });
}

/**
 * @param {Series} series
 * @param {number} limitNs
 */
export function countLongerThan(series, limitNs) {
    return allDurations(series)
        .reduce((sum, each) => sum + (each.durationNs > limitNs ? each.count : 0), 0);
}

/**
 * Says which bar each sample of a profile belongs to.
 * @param {Series} series
 * @param {Profile} profile
 */
export function barsOfSamples(series, profile) {
    const bars = new Int32Array(profile.size).fill(OUTSIDE);
    const [pids, tids, frames, names, rootNames, ids, rootIds] =
        ["pid", "tid", "frame", "scope", "root_scope", "span", "root_span"]
            .map(key => profile.labelColumn(key));
    // If all spans have bars, a sample without one came before the first or in an unfinished one.
    const noBar = series.summed.length ? SUMMED : OUTSIDE;
    if (series.noun === "frame") {
        const byFrame = new Map(series.bars.map((span, bar) => [span.id, bar]));
        for (let sample = 0; sample < profile.firstBaseSample; sample++) {
            if (pids[sample] !== series.pid || tids[sample] !== series.tid) continue;
            const bar = byFrame.get(frames[sample]);
            bars[sample] = bar === undefined ? noBar : bar;
        }
        return bars;
    }

    const byScope = barsOfScopes(series);
    const spanLabels = spanLabelsByNumber(profile);
    for (let sample = 0; sample < profile.firstBaseSample; sample++) {
        const root = spanLabels.get(profile.labels.values[rootIds[sample]]) || 0;
        const bar = [ids[sample], root].map(id => byScope.get(scopeKey(pids[sample], id)))
            .find(each => each !== undefined);
        if (bar !== undefined) bars[sample] = bar;
        else if ([names, rootNames].some(of => series.names.has(profile.labelText(of[sample]))))
            bars[sample] = noBar;
    }
    return bars;
}

/** @param {Profile} profile */
function spanLabelsByNumber({ labels }) {
    /** @type {Map<string | number, number>} */
    const ids = new Map();
    labels.keys.forEach((key, id) => key === "span" && ids.set(labels.values[id], id));
    return ids;
}

/**
 * For each scope that is a bar or lies inside one, that bar.
 * @param {Series} series
 */
function barsOfScopes(series) {
    const ownBars = new Map(series.bars.map((span, bar) => [span, bar]));
    /** @type {Map<number, number | undefined>} */
    const bars = new Map();
    for (const scope of series.allScopes) {
        let around = scope;
        while (!ownBars.has(around) && around.parent) around = around.parent;
        bars.set(scopeKey(scope.pid, scope.id), ownBars.get(around));
    }
    return bars;
}

/**
 * What "typical" averages over. Spikes would skew a mean of all, so it is the middle half by
 * duration, unless only the slowest have bars.
 * @param {Series} series
 * @returns {{includes: (bar: number) => boolean, count: number}}
 */
export function typicalSpans(series) {
    if (series.summed.length) return { includes: bar => bar !== OUTSIDE, count: series.count };
    const { bars } = series;
    const quarter = Math.floor((bars.length + 1) / 4);
    const middle = new Set([...bars.keys()]
        .sort((a, b) => bars[a].durationNs - bars[b].durationNs)
        .slice(quarter, bars.length - quarter));
    return { includes: bar => middle.has(bar), count: middle.size };
}

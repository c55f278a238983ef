/* Narrows a profile by its labels. */

/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {(sample: number) => boolean} SampleTest */

const LEADING_KEYS = ["pid", "thread", "tid", "scope"];

/**
 * The label keys that are worth a filter.
 * @param {Profile} profile
 */
export function filterKeys(profile) {
    const others = [...profile.labelKeys]
        .filter(([key, isText]) => isText && key !== "root_scope" && !LEADING_KEYS.includes(key))
        .map(([key]) => key);
    const distinct = (/** @type {string} */ key) => new Set(profile.labelColumn(key)).size;
    // Threads often share a name. Their ids tell them apart, though only within one run.
    const needsIds = !profile.hasBase &&
        distinct("tid") > Math.max(distinct("thread"), distinct("pid"));
    const leading = LEADING_KEYS.filter(key => profile.labelKeys.has(key));
    return [...leading.filter(key => key !== "tid" || needsIds), ...others.sort()];
}

/**
 * A scope includes the scopes inside it.
 * @param {Profile} profile
 * @param {string} key
 */
function columnsFor(profile, key) {
    return (key === "scope" ? [key, "root_scope"] : [key]).map(each => profile.labelColumn(each));
}

/**
 * The values that a key takes, each with its total, largest first.
 * @param {Profile} profile
 * @param {import("./report.js").Measure} measure
 * @param {string} key
 */
export function filterChoices(profile, measure, key) {
    const values = profile.valuesOf(measure);
    const [column, outer] = columnsFor(profile, key);
    /** @type {Map<string, number>} */
    const totals = new Map();
    /** @type {(text: string, value: number) => void} */
    const add = (text, value) => void (text && totals.set(text, (totals.get(text) || 0) + value));
    for (let sample = 0; sample < profile.size; sample++) {
        const isBase = sample >= profile.firstBaseSample;
        if (isBase && key === "pid") break;
        const value = isBase ? 0 : values[sample];
        const text = profile.labelText(column[sample]);
        add(text, value);
        if (outer && profile.labelText(outer[sample]) !== text)
            add(profile.labelText(outer[sample]), value);
    }
    return [...totals].sort((a, b) => b[1] - a[1]);
}

/**
 * Another run has other pids, so there the processes of the same program stand in.
 * @param {Profile} profile
 * @param {string} pid
 */
function pidsInBase({ sources, baseSources }, pid) {
    const chosen = sources.find(source => String(source.pid) === pid);
    const alike = baseSources.filter(source => chosen && source.program === chosen.program);
    const pids = alike.map(source => String(source.pid));
    return pids.includes(pid) || !pids.length ? [pid] : pids;
}

/**
 * @param {Profile} profile
 * @param {[string, string][]} filters Keys and values, all of which a sample must have.
 * @returns {SampleTest}
 */
export function sampleTest(profile, filters) {
    const tests = filters.map(([key, value]) => {
        const [column, outer = column] = columnsFor(profile, key);
        /** @param {string[]} texts */
        const among = texts => profile.labels.values.map(other => texts.includes(String(other)));
        const wanted = among([value]);
        const wantedInBase = key === "pid" ? among(pidsInBase(profile, value)) : wanted;
        return (/** @type {number} */ sample) => {
            const isWanted = sample < profile.firstBaseSample ? wanted : wantedInBase;
            return isWanted[column[sample]] || isWanted[outer[sample]];
        };
    });
    return tests.reduce((all, test) => sample => all(sample) && test(sample), () => true);
}

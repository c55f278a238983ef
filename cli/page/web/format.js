/* Numbers as `prof top` prints them, and names cut down to fit. */

/** @typedef {Pick<import("./model/report.js").Measure, "dimension" | "factor">} Unit */

/** @type {Unit} */
export const NANOSECONDS = { dimension: "time", factor: 1 };

const SCALES = {
    time: { step: 1000, symbols: ["ns", "us", "ms", "s"] },
    size: { step: 1024, symbols: ["B", "KiB", "MiB", "GiB", "TiB"] },
};

/** @param {number} count */
export function formatCount(count) {
    return count.toLocaleString("en-US", { maximumFractionDigits: Math.abs(count) < 10 ? 2 : 0 });
}

/**
 * @param {number} value
 * @param {Unit} unit
 */
export function formatValue(value, unit) {
    if (value === 0 || unit.dimension === "other") return formatCount(value);
    const { step, symbols } = SCALES[unit.dimension];
    let amount = Math.abs(value) * unit.factor, scale = 0;
    for (; scale + 1 < symbols.length && amount >= step - 0.5; scale++) amount /= step;
    const decimals = scale === 0 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    return `${value < 0 ? "-" : ""}${amount.toFixed(decimals)} ${symbols[scale]}`;
}

/** @param {number} ns */
export function formatTime(ns) {
    return formatValue(ns, NANOSECONDS);
}

/**
 * @param {number} now
 * @param {number} base
 * @param {Unit} unit
 */
export function formatChange(now, base, unit) {
    // Averaging leaves rounding errors, which are no change.
    const change = Math.abs(now - base) > 1e-9 * Math.abs(base) ? now - base : 0;
    return (change > 0 ? "+" : "") + formatValue(change, unit);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatPercent(part, whole) {
    return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

/**
 * A C++ or Rust name with "<…>" for its template arguments.
 * @param {string} name
 */
export function withoutTemplates(name) {
    let depth = 0, short = "";
    for (const piece of name.split(/(operator[<>=-]+|->|[<>])/)) {
        if (piece === ">" && depth) depth--;
        if (!depth) short += piece === "<" ? "<…" : piece;
        if (piece === "<") depth++;
    }
    return short;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? "" : /s$/.test(noun) ? "es" : "s"}`;
}

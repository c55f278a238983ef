/* What the state asks for, worked out from the report. Every view draws from a scene. */

import { memo } from "./memo.js";
import { sampleTest } from "./model/filters.js";
import { barsOfSamples, findSeries, OUTSIDE, typicalSpans } from "./model/series.js";
import { Weigher } from "./model/weights.js";
import { parseStretch } from "./state.js";

/** @typedef {import("./model/report.js").Report} Report */
/** @typedef {import("./model/weights.js").Weights} Weights */
/** @typedef {import("./model/profile.js").Profile} Profile */
/** @typedef {import("./model/series.js").Series} Series */

export class Scene {
    /**
     * @param {Report} report
     * @param {import("./state.js").State} state
     */
    constructor(report, state) {
        this.report = report;
        this.state = state;
        this.allSeries = report.spans ? findSeries(report.spans, report.tree) : [];
        /** @private */
        this.weigher = new Weigher(report.tree);
        /** @private */
        this.remembered = {
            matches: memo(findMatches),
            series: memo(sortBars),
            bars: memo(barsOfSamples),
            typical: memo(typicalSpans),
            weights: memo((/** @type {string} */ _choices) => this.weigh()),
        };
    }

    /** Whether the report was made for a kind that is not about time, such as the heap. */
    get leadsWithOtherKind() {
        return this.report.profiles.slice(0, 1).some(({ kind }) => !["cpu", "wall"].includes(kind));
    }

    get view() {
        return this.state.get("view") ||
            (this.allSeries.length && !this.leadsWithOtherKind ? "frames" : "flame");
    }

    /** Whether only the samples of a series count. */
    get isOfSpans() {
        return this.allSeries.length > 0 && (this.view === "frames" || this.selectedBars !== null);
    }

    /** @param {string} kind */
    profileOf(kind) {
        return this.report.profiles.find(profile => profile.kind === kind);
    }

    /** What explains a span's length: wall time, which includes waiting, or else CPU time. */
    get timeProfile() {
        const wall = this.profileOf("wall");
        return wall && wall.size ? wall : this.profileOf("cpu");
    }

    get profile() {
        const { profiles, spans } = this.report;
        return this.profileOf(this.state.get("kind")) ||
            (this.isOfSpans && !this.leadsWithOtherKind ? this.timeProfile : undefined) ||
            profiles[0] || /** @type {Profile} */ (spans);
    }

    get measure() {
        return this.profile.measureNamed(this.state.get("sample")) || this.profile.defaultMeasure;
    }

    /** By function, whether the search finds it; null without a search. */
    get matches() {
        return this.remembered.matches(this.report, this.state.get("search"));
    }

    /** @returns {Series | undefined} */
    get series() {
        const series = this.allSeries.find(each => each.id === this.state.get("series"));
        return this.allSeries.length ?
            this.remembered.series(series || this.allSeries[0], this.state.get("order")) :
            undefined;
    }

    get selectedBars() {
        const { series } = this;
        return series ? parseStretch(this.state.get("bars"), series.bars.length) : null;
    }

    get isVersusTypical() {
        return this.selectedBars !== null && this.state.get("versus") === "typical";
    }

    get weights() {
        const { series, selectedBars } = this;
        const spans = series && this.isOfSpans &&
            [series.id, this.state.get("order"), selectedBars, this.isVersusTypical];
        return this.remembered.weights(
            JSON.stringify([this.profile.kind, this.measure.name, this.state.filters(), spans]));
    }

    /**
     * @private
     * @returns {Weights}
     */
    weigh() {
        const { profile, series, selectedBars } = this;
        const passes = sampleTest(profile, this.state.filters());
        /** @typedef {(sample: number) => boolean} Test */
        /** @type {(isNow: Test, isBase: Test | null, share?: number) => Weights} */
        const weighSides = (isNow, isBase, share = 1) => this.weigher.weigh(profile, this.measure,
            sample => Number(isNow(sample) && passes(sample)),
            isBase && (sample => (isBase(sample) && passes(sample) ? share : 0)));

        if (!series || !this.isOfSpans) {
            const isBase = (/** @type {number} */ sample) => sample >= profile.firstBaseSample;
            return weighSides(sample => !isBase(sample), profile.hasBase ? isBase : null);
        }
        const bars = this.remembered.bars(series, profile);
        if (!selectedBars) return weighSides(sample => bars[sample] !== OUTSIDE, null);
        const { first, end } = selectedBars;
        const typical = this.remembered.typical(series);
        return weighSides(sample => bars[sample] >= first && bars[sample] < end,
            this.isVersusTypical ? sample => typical.includes(bars[sample]) : null,
            (end - first) / typical.count);
    }
}

/**
 * Names are full of "(", "*" and "+", so the text is tried both as it is and as a pattern.
 * @param {Report} report
 * @param {string} search
 */
function findMatches(report, search) {
    if (!search) return null;
    const text = search.toLowerCase(), pattern = patternOrNull(search);
    return report.functions.names.map((name, id) =>
        id > 0 && (name.toLowerCase().includes(text) || pattern !== null && pattern.test(name)));
}

/** @param {string} text */
function patternOrNull(text) {
    try {
        return new RegExp(text, "i");
    } catch {
        return null;
    }
}

/**
 * @param {Series} series
 * @param {string} order
 * @returns {Series}
 */
function sortBars(series, order) {
    const bars = [...series.bars].sort(order === "slowest" ?
        (a, b) => b.durationNs - a.durationNs : (a, b) => a.startNs - b.startNs);
    return { ...series, bars };
}

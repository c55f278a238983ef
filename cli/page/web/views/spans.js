/* The chart of frames or requests, which chooses the samples of the flame graph below it. */

import { counted, formatCount, formatPercent, formatTime, withoutTemplates } from "../format.js";
import { memo } from "../memo.js";
import { countLongerThan, percentilesNs } from "../model/series.js";
import { stackBars } from "../model/stacking.js";
import { parseStretch, stretchText } from "../state.js";
import { BarChart, rangeWithin } from "../widgets/bar_chart.js";
import { slowestIn } from "../widgets/bar_painting.js";
import { button, emptyNotice, fill, make, menu, toggle } from "../widgets/dom.js";
import { layerColors, neutralColor } from "../widgets/paint.js";
import { BUDGET_TOLERANCE, defaultBudgetNs } from "./budget.js";
import { describeSelection, spanName } from "./span_names.js";

/** @typedef {import("../scene.js").Scene} Scene */
/** @typedef {import("../model/series.js").Series} Series */
/** @typedef {import("../model/stacking.js").Layer} Layer */
/** @typedef {import("../state.js").Stretch} Stretch */

/** @param {Scene} scene */
export function noSpansNotice({ report }) {
    if (report.spans && report.spans.isFiltered)
        return emptyNotice("No frames or requests", report.spans.whyEmpty);
    return emptyNotice("No frames or requests were marked",
        "With them, this view has one bar for each, and shows why the slow ones were slow.",
        "Record with LIBPROF_FRAME=FUNCTION for a loop, LIBPROF_SCOPE=FUNCTION for each call of " +
        "a function, or LIBPROF_REQUESTS=http for a server, or mark them in source with " +
        "libprof.h. Then give prof report the output folder.",
        ...(report.spans ? report.spans.notes : []));
}

/**
 * @param {string} color
 * @param {string} text
 */
function swatch(color, text) {
    const patch = make("i");
    patch.style.background = color;
    return make("span", { className: "swatch", title: text }, patch, text);
}

/**
 * "" unless the series mixes several names.
 * @param {Series} series
 */
function nameOfSlowest({ names, bars }) {
    if (names.size < 2 || !bars.length) return "";
    return ` (${bars.reduce((a, b) => (b.durationNs > a.durationNs ? b : a)).name})`;
}

/**
 * @param {Series} series
 * @param {number} budgetNs
 */
function describeSeries(series, budgetNs) {
    const [median, high, most] = percentilesNs(series, [0.5, 0.99, 1]).map(formatTime);
    const over = countLongerThan(series, budgetNs * (1 + BUDGET_TOLERANCE));
    return `${counted(series.count, series.noun)} · median ${median} · 99% within ${high} · ` +
        `slowest ${most}${nameOfSlowest(series)} · ${formatCount(over)} over budget` +
        (series.summed.length ? ` · the slowest ${formatCount(series.bars.length)} have bars` : "");
}

/**
 * @param {Series} series
 * @returns {[string, string]}
 */
function seriesChoice({ id, noun, title }) {
    const all = noun === "request" ? "All requests" : "All outermost scopes";
    return [id, noun === "frame" ? `Frames of ${title}` : title || all];
}

export class SpansPanel {
    /** @param {Scene} scene It must have a series. */
    constructor(scene) {
        const { state } = scene;
        this.scene = scene;
        this.chart = new BarChart(
            (bars, isNew) => state[isNew ? "go" : "adjust"]({ bars: stretchText(bars), zoom: "" }),
            range => state.adjust({ range: stretchText(range) }));
        /** @type {HTMLInputElement} */
        this.budget = make("input", {
            id: "budget", type: "number", min: "0", step: "any",
            oninput: () => state.adjust({ budget: this.budget.value }),
        });
        this.summary = make("div", { className: "slot" });
        this.menus = make("div", { className: "slot" });
        this.controls = make("div", { className: "row" }, this.summary,
            make("label", { title: "Over it means by more than 5%" }, "Budget", this.budget, "ms"),
            this.menus);
        this.legend = make("div", { id: "legend" });
        this.selection = make("div", { className: "row" });
        this.layersFor = memo(stackBars);
        this.defaultBudgetFor = memo(defaultBudgetNs);
        this.summaryFor = memo(describeSeries);
        /** The end of the selection that stays while Shift and an arrow move the other. */
        this.anchor = 0;
    }

    get series() {
        return /** @type {Series} */ (this.scene.series);
    }

    get range() {
        const count = this.series.bars.length;
        return parseStretch(this.scene.state.get("range"), count) || { first: 0, end: count };
    }

    get budgetNs() {
        const chosenNs = Number(this.scene.state.get("budget")) * 1e6;
        return chosenNs > 0 && isFinite(chosenNs) ? chosenNs : this.defaultBudgetFor(this.series);
    }

    /** @param {HTMLElement} host */
    show(host) {
        const { scene, series, budgetNs } = this;
        this.fillControls();
        if (!series.bars.length) {
            fill(host, this.controls, make("p", {}, "There are no bars, because none of these " +
                "was slow enough for its detail to be kept. See the setting `slow`."));
            return;
        }
        const layers = this.layersFor(scene.report.tree, series, scene.timeProfile,
            scene.state.get("stack") === "step");
        const colors = layerColors(layers);
        fill(this.legend, ...layers.map((layer, i) => swatch(colors[i], this.layerName(layer))),
            swatch(neutralColor(), this.restName));
        this.fillSelection();
        fill(host, this.controls, this.chart.element, this.legend, this.selection);
        this.chart.show({
            bars: series.bars,
            layers,
            range: this.range,
            selection: scene.selectedBars,
            budgetNs,
            caption: bar => (scene.state.get("order") ? formatTime(series.bars[bar].durationNs) :
                `at ${formatTime(series.bars[bar].startNs)}`),
            tooltip: bar => this.tooltip(bar, layers, colors),
        });
    }

    /**
     * @param {number} direction -1 or 1.
     * @param {boolean} isExtending
     */
    step(direction, isExtending) {
        const selected = this.scene.selectedBars, count = this.series.bars.length;
        if (!selected) {
            this.select(direction > 0 ? this.range.first : this.range.end - 1);
            return;
        }
        const last = selected.end - 1;
        if (this.anchor !== last) this.anchor = selected.first;
        const movesFirst = isExtending ? this.anchor === last : direction < 0;
        const from = movesFirst ? selected.first : last;
        const bar = Math.max(Math.min(from + direction, count - 1), 0);
        this.select(bar, isExtending ? this.anchor : bar);
    }

    /** @private */
    get restName() {
        const { timeProfile } = this.scene;
        return timeProfile && timeProfile.kind === "cpu" ? "waiting, or no samples" : "no samples";
    }

    /** @private @param {Layer} layer */
    layerName(layer) {
        const name = withoutTemplates(this.scene.report.functions.names[layer.function]);
        return (layer.isWaiting ? "waiting in " : "") + (name || "other functions");
    }

    /**
     * Selects from the anchor to a bar, and brings that bar into view.
     * @private
     * @param {number} bar
     * @param {number} anchor
     */
    select(bar, anchor = bar) {
        const { first, end } = this.range, length = end - first;
        const range = rangeWithin(bar - length / 2, length, this.series.bars.length);
        this.anchor = anchor;
        this.scene.state.adjust({
            bars: stretchText({ first: Math.min(bar, anchor), end: Math.max(bar, anchor) + 1 }),
            ...(bar < first || bar >= end ? { range: stretchText(range) } : {}),
        });
    }

    /** @private */
    fillControls() {
        const { scene: { state, allSeries }, series, budgetNs } = this;
        const unselected = { bars: "", range: "", zoom: "" };
        if (this.budget !== document.activeElement)
            this.budget.value = String(Number((budgetNs / 1e6).toPrecision(3)));
        fill(this.summary,
            menu("series", "", allSeries.map(seriesChoice), series.id,
                id => state.go({ ...unselected, series: id, budget: "" })),
            make("p", { id: "series-summary" }, this.summaryFor(series, budgetNs)));
        fill(this.menus,
            menu("stack", "Colour", [["", "top function"], ["step", "step of the loop"]],
                state.get("stack"), stack => state.go({ stack })),
            menu("order", "Order", [["", "by time"], ["slowest", "slowest first"]],
                state.get("order"), order => state.go({ ...unselected, order })));
    }

    /** @private */
    fillSelection() {
        const { scene, series: { bars, noun }, range } = this;
        const { state, selectedBars, isVersusTypical } = scene;
        const limitNs = this.budgetNs * (1 + BUDGET_TOLERANCE);
        const isOver = (/** @type {{durationNs: number}} */ bar) => bar.durationNs > limitNs;
        const after = selectedBars ? selectedBars.end : 0;
        const later = bars.findIndex((bar, i) => i >= after && isOver(bar));
        const nextOver = later >= 0 ? later : bars.findIndex(isOver);
        fill(this.selection,
            selectedBars ? make("h2", { id: "selection" }, describeSelection(scene)) :
                make("p", { className: "help" }, `Each bar is one ${noun}, as high as it was ` +
                    "long. Click one or drag over several for their flame graph. Arrow keys " +
                    "step; the wheel zooms."),
            range.end - range.first < bars.length &&
                button("all-bars", "Show all bars", () => state.go({ range: "" })),
            selectedBars && button("unselect", "Unselect", () => state.go({ bars: "" })),
            button("slowest", "Slowest",
                () => this.select(slowestIn(bars, { first: 0, end: bars.length }))),
            button("next-over", "Next over budget", () => this.select(nextOver),
                { disabled: nextOver < 0 }),
            toggle("versus", `Compare with a typical ${noun}`, isVersusTypical,
                () => state.go({ versus: isVersusTypical ? "" : "typical" }),
                { disabled: !selectedBars }));
    }

    /**
     * @private
     * @param {number} bar
     * @param {Layer[]} layers
     * @param {string[]} colors
     */
    tooltip(bar, layers, colors) {
        const span = this.series.bars[bar];
        const parts = layers.map((layer, i) =>
            ({ name: this.layerName(layer), color: colors[i], ns: layer.durationsNs[bar] }));
        const restNs = parts.reduce((ns, part) => ns - part.ns, span.durationNs);
        parts.push({ name: this.restName, color: neutralColor(), ns: restNs });
        return [
            make("b", {}, `${spanName(this.scene, span)}: ${formatTime(span.durationNs)}`),
            make("small", {}, `began at ${formatTime(span.startNs)} on thread ${span.thread}`),
            ...parts.filter(part => part.ns >= 1).sort((a, b) => b.ns - a.ns)
                .map(({ name, color, ns }) => swatch(color,
                    `${formatTime(ns)} (${formatPercent(ns, span.durationNs)}) ${name}`)),
        ];
    }
}

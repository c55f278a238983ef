/* One stacked bar for each span, under a strip that shows the whole series. Where bars are
 * narrower than a pixel, each pixel shows its slowest, so no spike is ever hidden. */

import { formatTime } from "../format.js";
import { make } from "./dom.js";
import { freshPen, layerColors, neutralColor, themeColor } from "./paint.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {import("../state.js").Stretch} Stretch */
/**
 * @typedef {object} ChartContent
 * @property {import("../model/series.js").Span[]} bars
 * @property {import("../model/stacking.js").Layer[]} layers
 * @property {Stretch} range The bars in view.
 * @property {Stretch | null} selection
 * @property {number} budgetNs
 * @property {(bar: number) => string} caption
 * @property {(bar: number) => import("./dom.js").Child[]} tooltip
 *
 * @typedef {{bar: number, x: number, width: number}} Slot
 */

const STRIP_HEIGHT = 26, CHART_HEIGHT = 190, AXIS_HEIGHT = 18, HEADROOM = 10;
const FEWEST_IN_VIEW = 10, SHORTEST_DRAG = 4, CAPTION_SPACING = 170;
/** A higher spike is cut off, or it would flatten the rest. */
const TALLEST_IN_BUDGETS = 6;

/**
 * @param {ChartContent["bars"]} bars
 * @param {Stretch} stretch
 */
export function slowestIn(bars, { first, end }) {
    let slowest = first;
    for (let bar = first + 1; bar < end; bar++)
        if (bars[bar].durationNs > bars[slowest].durationNs) slowest = bar;
    return slowest;
}

/**
 * @param {ChartContent["bars"]} bars
 * @param {Stretch} range
 * @param {number} width
 * @returns {Slot[]}
 */
function slotsFor(bars, { first, end }, width) {
    const count = Math.min(end - first, Math.floor(width / 2));
    const edge = (/** @type {number} */ i) => first + Math.floor(i * (end - first) / count);
    return Array.from({ length: count }, (_, i) => {
        const x = Math.round(i * width / count);
        const bar = slowestIn(bars, { first: edge(i), end: edge(i + 1) });
        return { bar, x, width: Math.round((i + 1) * width / count) - x };
    });
}

/**
 * A stretch of this length around a point, moved and cut to fit.
 * @param {number} first
 * @param {number} length
 * @param {number} count
 */
export function rangeWithin(first, length, count) {
    const fitting = Math.min(Math.max(Math.round(length), FEWEST_IN_VIEW), count);
    const centered = Math.round(first + (length - fitting) / 2);
    const start = Math.max(Math.min(centered, count - fitting), 0);
    return { first: start, end: start + fitting };
}

/**
 * Calls `onMove` from the press on, with where that was and, once it is a drag, where it is now.
 * @param {HTMLElement} element
 * @param {(from: number, to: number | null, isPress: boolean) => void} onMove
 */
function followDrags(element, onMove) {
    /** @type {{from: number, isDrag: boolean} | null} */
    let press = null;
    element.addEventListener("pointerdown", event => {
        if (event.button) return;
        element.setPointerCapture(event.pointerId);
        press = { from: event.offsetX, isDrag: false };
        onMove(press.from, null, true);
    });
    element.addEventListener("pointermove", ({ offsetX }) => {
        if (press && (press.isDrag || Math.abs(offsetX - press.from) >= SHORTEST_DRAG)) {
            press.isDrag = true;
            onMove(press.from, offsetX, false);
        }
    });
    element.addEventListener("lostpointercapture", () => void (press = null));
}

export class BarChart {
    /**
     * @param {(selection: Stretch, isNew: boolean) => void} onSelect
     * @param {(range: Stretch) => void} onRange
     */
    constructor(onSelect, onRange) {
        this.strip = make("canvas", { id: "strip", title: "The whole run. Drag to zoom in." });
        this.canvas = make("canvas", { id: "bars", tabIndex: 0, ariaLabel: "Bar chart" });
        this.element = make("div", { className: "chart" }, this.strip, this.canvas);
        /** @type {ChartContent | null} */
        this.content = null;
        /** @type {Slot[]} */
        this.slots = [];

        new ResizeObserver(() => this.draw()).observe(this.element);
        followDrags(this.canvas, (from, to, isPress) => {
            const bar = this.barAt(from);
            if (this.content) {
                onSelect(to === null ? { first: bar, end: bar + 1 } :
                    this.stretchBetween(from, to, this.content.range), isPress);
            }
        });
        followDrags(this.strip, (from, to) => {
            if (!this.content) return;
            const { bars, range } = this.content, length = range.end - range.first;
            const { first, end } =
                this.stretchBetween(from, to === null ? from : to, { first: 0, end: bars.length });
            onRange(to === null ? rangeWithin(first - length / 2, length, bars.length) :
                rangeWithin(first, end - first, bars.length));
        });
        this.canvas.onwheel = event => {
            if (!this.content) return;
            event.preventDefault();
            onRange(wheeled(this.content, event, this.element.clientWidth));
        };
        this.canvas.onpointermove = event =>
            this.content && showTooltip(event, this.content.tooltip(this.barAt(event.offsetX)));
        this.canvas.onpointerleave = hideTooltip;
    }

    /** @param {ChartContent} content */
    show(content) {
        this.content = content;
        this.draw();
    }

    /** @private @param {number} x */
    barAt(x) {
        const slot = this.slots.find(each => x < each.x + each.width);
        return (slot || this.slots[this.slots.length - 1]).bar;
    }

    /**
     * @private
     * @param {number} from
     * @param {number} to
     * @param {Stretch} range
     */
    stretchBetween(from, to, { first, end }) {
        const [low, high] = [Math.min(from, to), Math.max(from, to)].map(x => {
            const bar = first + Math.floor(x / this.element.clientWidth * (end - first));
            return Math.max(Math.min(bar, end - 1), first);
        });
        return { first: low, end: high + 1 };
    }

    /** @private */
    draw() {
        const width = this.element.clientWidth;
        if (!this.content || width < 2) return;
        this.slots = slotsFor(this.content.bars, this.content.range, width);
        drawStrip(freshPen(this.strip, width, STRIP_HEIGHT), this.content, width);
        drawChart(freshPen(this.canvas, width, CHART_HEIGHT), this.content, this.slots, width);
    }
}

/**
 * Zooms around the pointer, or pans.
 * @param {ChartContent} content
 * @param {WheelEvent} event
 * @param {number} width
 */
function wheeled({ range, bars }, { deltaX, deltaY, offsetX }, width) {
    const length = range.end - range.first;
    if (Math.abs(deltaX) > Math.abs(deltaY)) {
        const step = Math.sign(deltaX) * Math.ceil(Math.abs(deltaX) / width * length);
        return rangeWithin(range.first + step, length, bars.length);
    }
    const zoomed = length * Math.exp(deltaY / 400);
    const next = Math.max(deltaY > 0 ? Math.ceil(zoomed) : Math.floor(zoomed), FEWEST_IN_VIEW);
    return rangeWithin(range.first + offsetX / width * (length - next), next, bars.length);
}

/**
 * @param {ChartContent} content
 * @param {Slot[]} slots
 */
function topOfScaleNs({ bars, budgetNs }, slots) {
    const durations = slots.map(slot => bars[slot.bar].durationNs).sort((a, b) => b - a);
    const cutOff = Math.max(TALLEST_IN_BUDGETS * budgetNs, durations[durations.length >> 3]);
    return Math.max(Math.min(durations[0], cutOff), 1.25 * budgetNs);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Stretch} marked
 * @param {Stretch} range
 * @param {number} width
 * @param {number} height
 */
function outline(pen, marked, { first, end }, width, height) {
    const [left, right] =
        [marked.first, marked.end].map(bar => Math.round((bar - first) / (end - first) * width));
    pen.fillStyle = pen.strokeStyle = themeColor("accent");
    pen.strokeRect(left - 1.5, 0.5, right - left + 3, height - 1);
    pen.globalAlpha = 0.12;
    pen.fillRect(left - 1, 0, right - left + 2, height);
    pen.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {ChartContent} content
 * @param {number} width
 */
function drawStrip(pen, content, width) {
    const whole = { first: 0, end: content.bars.length };
    const slots = slotsFor(content.bars, whole, width), topNs = topOfScaleNs(content, slots);
    pen.fillStyle = themeColor("faint");
    for (const slot of slots) {
        const height = Math.ceil(content.bars[slot.bar].durationNs / topNs * STRIP_HEIGHT);
        pen.fillRect(slot.x, STRIP_HEIGHT - height, slot.width, height);
    }
    if (content.range.end - content.range.first < whole.end)
        outline(pen, content.range, whole, width, STRIP_HEIGHT);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {ChartContent} content
 * @param {Slot[]} slots
 * @param {number} width
 */
function drawChart(pen, content, slots, width) {
    const { bars, layers, budgetNs, selection } = content;
    const floor = CHART_HEIGHT - AXIS_HEIGHT, topNs = topOfScaleNs(content, slots);
    const yOf = (/** @type {number} */ ns) =>
        Math.round(floor - Math.min(ns / topNs, 1) * (floor - HEADROOM));
    const colors = layerColors(layers), ink = themeColor("ink"), muted = themeColor("muted");
    let nextCaptionX = 0;
    for (const slot of slots) {
        const { durationNs } = bars[slot.bar], inner = slot.width - (slot.width > 3 ? 1 : 0);
        let belowNs = 0;
        /** @type {(color: string, ns: number) => void} */
        const pile = (color, ns) => {
            pen.fillStyle = color;
            pen.fillRect(slot.x, yOf(belowNs + ns), inner, yOf(belowNs) - yOf(belowNs + ns));
            belowNs += ns;
        };
        // A bar that is cut off keeps its proportions.
        const squeeze = Math.min(topNs / durationNs, 1);
        layers.forEach((layer, i) => pile(colors[i], layer.durationsNs[slot.bar] * squeeze));
        pile(neutralColor(), durationNs - belowNs);
        pen.fillStyle = muted;
        pen.textAlign = "center";
        if (squeeze < 1) pen.fillText("▴", slot.x + inner / 2, HEADROOM / 2);
        pen.textAlign = "left";
        if (slot.x < nextCaptionX || slot.x > width - CAPTION_SPACING / 2) continue;
        pen.fillRect(slot.x, floor, 1, AXIS_HEIGHT - 4);
        pen.fillText(content.caption(slot.bar), slot.x + 4, floor + AXIS_HEIGHT / 2 + 1);
        nextCaptionX = slot.x + CAPTION_SPACING;
    }
    if (selection) outline(pen, selection, content.range, width, floor);

    pen.fillStyle = ink;
    for (let x = 0; x < width; x += 9) pen.fillRect(x, yOf(budgetNs), 5, 1);
    pen.strokeStyle = themeColor("paper");
    pen.lineWidth = 4;
    pen.lineJoin = "round";
    /** @type {(text: string, y: number) => void} */
    const mark = (text, y) => {
        pen.strokeText(text, 3, y);
        pen.fillText(text, 3, y);
    };
    mark(`budget ${formatTime(budgetNs)}`, yOf(budgetNs) - 9);
    if (yOf(budgetNs) > HEADROOM + 24) mark(formatTime(topNs), HEADROOM);
}

/* Paints one stacked bar for each span. Where there is no room for all, each place shows the
 * slowest of its spans, so no spike is ever hidden. */

import { formatTime } from "../format.js";
import { freshPen, layerColors, neutralColor, themeColor } from "./paint.js";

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

const STRIP_HEIGHT = 26, HEADROOM = 10, FLOOR = 172, AXIS_HEIGHT = 18, CAPTION_SPACING = 170;
/** A higher spike is cut off, or it would flatten the rest. */
const TALLEST_IN_BUDGETS = 4;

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
 * @param {HTMLCanvasElement} canvas
 * @param {ChartContent} content
 * @param {number} width
 */
export function paintStrip(canvas, content, width) {
    const pen = freshPen(canvas, width, STRIP_HEIGHT);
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
 * @param {number} ns
 * @param {number} topNs
 */
function yOf(ns, topNs) {
    return Math.round(FLOOR - Math.min(ns / topNs, 1) * (FLOOR - HEADROOM));
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {ChartContent} content
 * @param {Slot[]} slots
 * @param {number} topNs
 */
function drawBars(pen, { bars, layers }, slots, topNs) {
    const colors = layerColors(layers), restColor = neutralColor();
    for (const slot of slots) {
        const { durationNs } = bars[slot.bar], inner = slot.width - (slot.width > 3 ? 1 : 0);
        let belowNs = 0;
        /** @type {(color: string, ns: number) => void} */
        const pile = (color, ns) => {
            const bottom = yOf(belowNs, topNs), top = yOf(belowNs += ns, topNs);
            if (top === bottom) return;
            pen.fillStyle = color;
            pen.fillRect(slot.x, top, inner, bottom - top);
        };
        // A bar that is cut off keeps its proportions.
        const squeeze = Math.min(topNs / durationNs, 1);
        layers.forEach((layer, i) => pile(colors[i], layer.durationsNs[slot.bar] * squeeze));
        pile(restColor, durationNs - belowNs);
    }
}

/**
 * The axis, the marks on bars that are cut off, the selection and the budget.
 * @param {CanvasRenderingContext2D} pen
 * @param {ChartContent} content
 * @param {Slot[]} slots
 * @param {number} topNs
 * @param {number} width
 */
function drawGuides(pen, content, slots, topNs, width) {
    const { bars, budgetNs, selection } = content;
    pen.fillStyle = themeColor("muted");
    let nextCaptionX = 0;
    for (const { bar, x, width: slotWidth } of slots) {
        if (bars[bar].durationNs > topNs) pen.fillText("▴", x + slotWidth / 2 - 3, HEADROOM / 2);
        if (x < nextCaptionX || x > width - CAPTION_SPACING / 2) continue;
        pen.fillRect(x, FLOOR, 1, AXIS_HEIGHT - 4);
        pen.fillText(content.caption(bar), x + 4, FLOOR + AXIS_HEIGHT / 2 + 1);
        nextCaptionX = x + CAPTION_SPACING;
    }
    if (selection) outline(pen, selection, content.range, width, FLOOR);

    const budgetY = yOf(budgetNs, topNs);
    pen.fillStyle = themeColor("ink");
    for (let x = 0; x < width; x += 9) pen.fillRect(x, budgetY, 5, 1);
    pen.strokeStyle = themeColor("paper");
    pen.lineWidth = 4;
    pen.lineJoin = "round";
    pen.textAlign = "right";
    /** @type {(text: string, y: number) => void} */
    const mark = (text, y) => {
        pen.strokeText(text, width - 3, y);
        pen.fillText(text, width - 3, y);
    };
    mark(`budget ${formatTime(budgetNs)}`, budgetY - 9);
    if (budgetY > HEADROOM + 24) mark(formatTime(topNs), HEADROOM);
}

/**
 * Returns where each bar went.
 * @param {HTMLCanvasElement} canvas
 * @param {ChartContent} content
 * @param {number} width
 */
export function paintChart(canvas, content, width) {
    const pen = freshPen(canvas, width, FLOOR + AXIS_HEIGHT);
    const slots = slotsFor(content.bars, content.range, width);
    const topNs = topOfScaleNs(content, slots);
    drawBars(pen, content, slots, topNs);
    drawGuides(pen, content, slots, topNs, width);
    return slots;
}

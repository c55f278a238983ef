/* The chart of spans under its overview strip, and what the pointer does on them. */

import { paintChart, paintStrip } from "./bar_painting.js";
import { make } from "./dom.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {import("../state.js").Stretch} Stretch */
/** @typedef {import("./bar_painting.js").ChartContent} ChartContent */

const FEWEST_IN_VIEW = 10, SHORTEST_DRAG = 4;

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
        /** @type {import("./bar_painting.js").Slot[]} */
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
        paintStrip(this.strip, this.content, width);
        this.slots = paintChart(this.canvas, this.content, width);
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

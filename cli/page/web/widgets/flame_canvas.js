/* Draws boxes in rows, and tells which one the pointer is on. The canvas is only as large as the
 * part that is scrolled into view. */

import { withoutTemplates } from "../format.js";
import { make } from "./dom.js";
import { freshPen, neutralColor, themeColor } from "./paint.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {import("../model/boxes.js").Box} Box */
/**
 * @typedef {object} Graph
 * @property {Box} focus Gets the whole width. The boxes that lead to it are above it.
 * @property {Box} [callers] Shares its row with `focus`, and grows upwards.
 *
 * @typedef {object} Looks
 * @property {(box: Box) => string} name
 * @property {(box: Box) => string} amount
 * @property {(box: Box) => string} color
 * @property {(box: Box) => import("./dom.js").Child[]} tooltip
 *
 * @typedef {{box: Box, x: number, width: number, isRest: boolean}} Cell
 *     With `isRest`, it stands for those children of `box` that are too narrow to draw.
 */

const ROW_HEIGHT = 20, NARROWEST_BOX = 2, NARROWEST_TEXT = 28, TEXT_MARGIN = 4;

/**
 * @param {Box} root
 * @param {number} width
 */
function layOut(root, width) {
    /** @type {Cell[][]} */
    const rows = [];
    const scale = width / root.width;
    for (let row = [{ box: root, x: 0, width, isRest: false }]; row.length;) {
        rows.push(row);
        row = [];
        for (const { box, x: left, isRest } of rows[rows.length - 1]) {
            let x = left, rest = 0;
            for (const child of isRest ? [] : box.children()) {
                const childWidth = child.width * scale;
                if (childWidth < NARROWEST_BOX) {
                    rest += childWidth;
                } else {
                    row.push({ box: child, x, width: childWidth, isRest: false });
                    x += childWidth;
                }
            }
            if (rest >= 1) row.push({ box, x, width: rest, isRest: true });
        }
    }
    return rows;
}

/**
 * Gives up a name's template arguments first, then its namespaces, and then its end.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 * @param {number} room
 */
function fitted(pen, name, room) {
    const fits = (/** @type {string} */ form) =>
        form.length < room / 3 && pen.measureText(form).width <= room;
    if (fits(name)) return name;
    const plain = withoutTemplates(name);
    const text = fits(plain) ? plain : plain.replace(/^([\w<…>]+::)+/, "");
    let length = Math.min(text.length, Math.ceil(room / 3));
    for (;;) {
        const shown = length === text.length ? text : `${text.slice(0, length)}…`;
        const { width } = pen.measureText(shown);
        if (width <= room || length <= 0) return shown;
        length = Math.min(length - 1, Math.floor(length * room / width));
    }
}

export class FlameCanvas {
    /**
     * @param {(box: Box) => void} onClick
     * @param {(box: Box) => void} onRightClick
     */
    constructor(onClick, onRightClick) {
        this.canvas = make("canvas", { ariaLabel: "Flame graph. The table has the same numbers." });
        this.sheet = make("div", {}, this.canvas);
        this.element = make("div", { className: "flame", onscroll: () => this.draw() }, this.sheet);
        /** @type {{graph: Graph, looks: Looks} | null} */
        this.shown = null;
        /** @type {Cell[][]} */
        this.rows = [];
        this.focusRow = 0;
        this.width = 0;

        new ResizeObserver(() => this.refresh(false)).observe(this.element);
        this.canvas.onpointermove = event => this.hover(event);
        this.canvas.onpointerleave = hideTooltip;
        this.canvas.onclick = event => {
            const cell = this.cellAt(event);
            if (cell) onClick(cell.box);
        };
        this.canvas.oncontextmenu = event => {
            const cell = this.cellAt(event);
            if (!cell || !cell.box.function) return;
            event.preventDefault();
            onRightClick(cell.box);
        };
    }

    /**
     * Call it once the element is in the page.
     * @param {Graph} graph
     * @param {Looks} looks
     */
    show(graph, looks) {
        const isNew = !this.shown || this.shown.graph.focus !== graph.focus;
        this.shown = { graph, looks };
        this.refresh(isNew);
    }

    /** @private @param {boolean} isNew */
    refresh(isNew) {
        const { clientWidth } = this.element;
        if (!this.shown || !clientWidth) return;
        if (isNew || clientWidth !== this.width) {
            const { focus, callers } = this.shown.graph;
            this.width = clientWidth;
            const above = callers ? layOut(callers, this.width).slice(1) : [];
            for (let box = focus.parent; box; box = box.parent)
                above.push([{ box, x: 0, width: this.width, isRest: false }]);
            this.focusRow = above.length;
            this.rows = [...above.reverse(), ...layOut(focus, this.width)];
            this.sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
        }
        if (isNew) this.scrollToStart();
        this.draw();
    }

    /**
     * Rows that all samples share say little, and can fill the view. The start is below them.
     * @private
     */
    scrollToStart() {
        const { element, rows, shown } = this;
        const isShared = (/** @type {Cell[]} */ row) => row && row[0].width > 0.95 * this.width;
        let row = this.focusRow;
        while (shown && !shown.graph.callers && isShared(rows[row + 1])) row++;
        const top = row * ROW_HEIGHT, rowsAbove = Math.ceil(element.clientHeight / 4 / ROW_HEIGHT);
        if (top < element.scrollTop || top > element.scrollTop + 0.6 * element.clientHeight)
            element.scrollTop = (row - rowsAbove) * ROW_HEIGHT;
    }

    /** @private */
    draw() {
        if (!this.shown) return;
        const { graph, looks } = this.shown;
        const { scrollTop, clientHeight } = this.element;
        const height = Math.min(clientHeight, this.rows.length * ROW_HEIGHT);
        const pen = freshPen(this.canvas, this.width, height);
        const ink = themeColor("ink");
        const endRow = Math.min(Math.ceil((scrollTop + height) / ROW_HEIGHT), this.rows.length);
        for (let row = Math.max(Math.floor(scrollTop / ROW_HEIGHT), 0); row < endRow; row++) {
            const y = row * ROW_HEIGHT - scrollTop;
            pen.globalAlpha = row < this.focusRow && !graph.callers ? 0.5 : 1;
            for (const { box, x, width, isRest } of this.rows[row]) {
                pen.fillStyle = isRest ? neutralColor() : looks.color(box);
                const left = Math.round(x), inner = Math.max(Math.round(x + width) - left - 1, 1);
                pen.fillRect(left, y, inner, ROW_HEIGHT - 1);
                if (isRest || width < NARROWEST_TEXT) continue;
                pen.fillStyle = ink;
                drawCaption(pen, looks, box, left, y + ROW_HEIGHT / 2, inner);
            }
        }
        if (!graph.callers) return;
        pen.strokeStyle = ink;
        pen.strokeRect(0.5, this.focusRow * ROW_HEIGHT - scrollTop + 0.5, this.width - 2,
            ROW_HEIGHT - 2);
    }

    /** @private @param {MouseEvent} event */
    cellAt({ offsetX, offsetY }) {
        const row = this.rows[Math.floor((offsetY + this.element.scrollTop) / ROW_HEIGHT)] || [];
        return row.find(cell => cell.x <= offsetX && offsetX < cell.x + cell.width);
    }

    /** @private @param {MouseEvent} event */
    hover(event) {
        const cell = this.cellAt(event);
        this.canvas.style.cursor = cell ? "pointer" : "";
        if (!cell || !this.shown) hideTooltip();
        else if (cell.isRest) showTooltip(event, ["Several functions, each too narrow to draw."]);
        else showTooltip(event, this.shown.looks.tooltip(cell.box));
    }
}

/**
 * The name on the left and, if there is room, the amount on the right.
 * @param {CanvasRenderingContext2D} pen
 * @param {Looks} looks
 * @param {Box} box
 * @param {number} left
 * @param {number} middle
 * @param {number} width
 */
function drawCaption(pen, looks, box, left, middle, width) {
    const room = width - 2 * TEXT_MARGIN;
    const name = fitted(pen, looks.name(box), room);
    pen.fillText(name, left + TEXT_MARGIN, middle);
    const spare = room - pen.measureText(name).width - 2 * TEXT_MARGIN;
    if (spare < NARROWEST_TEXT) return;
    const amount = looks.amount(box), amountWidth = pen.measureText(amount).width;
    if (amountWidth <= spare) pen.fillText(amount, left + TEXT_MARGIN + room - amountWidth, middle);
}

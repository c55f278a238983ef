/* Colours and pens for the canvases, in the current theme. */

const CANVAS_FONT = "12px system-ui, sans-serif";

/** No red or blue among them: those stand for more and less. The program itself gets the first. */
const BINARY_HUES = [68, 150, 300, 195, 105, 340, 172, 46];
const LAYER_COLORS = ["#e8912d", "#3f8fd2", "#4caf6e", "#d9534f", "#9a6fd0", "#26b5b0", "#d9b80f",
    "#e377c2", "#9c7355"];

function isDark() {
    return document.documentElement.dataset.theme === "dark";
}

/** @param {string} name A variable of page.css. */
export function themeColor(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function neutralColor() {
    return isDark() ? "#3a3f47" : "#e1e3e8";
}

export function matchColor() {
    return isDark() ? "#a83bb0" : "#f08cf5";
}

/**
 * Returns the colour of each function: a hue for its binary, and a shade of it by its name.
 * @param {import("../model/report.js").Functions} functions
 */
export function functionColors({ names, binaries }) {
    const isLibrary = (/** @type {string} */ binary) => Number(/\.so\b|^\[/.test(binary));
    const ranked = [...new Set(binaries.filter(Boolean))]
        .sort((a, b) => isLibrary(a) - isLibrary(b));
    const hues = new Map(ranked.map((binary, i) => [binary, BINARY_HUES[i % BINARY_HUES.length]]));
    return (/** @type {number} */ fn) => {
        if (!fn || /^\[.*\]$/.test(names[fn])) return neutralColor();
        let hash = 0;
        for (const character of names[fn].slice(-24))
            hash = (hash * 31 + character.charCodeAt(0)) % 9973;
        const hue = (hues.get(binaries[fn]) || BINARY_HUES[0]) + hash % 15 - 7, shade = hash % 11;
        return `oklch(${(isDark() ? 41 : 80) + 0.8 * shade}% ${isDark() ? 0.07 : 0.095} ${hue})`;
    };
}

/**
 * Red for more and blue for less; strongest for what is new or gone.
 * @param {number} now
 * @param {number} base
 */
export function differenceColor(now, base) {
    const change = Math.abs(now - base) / Math.max(now, base);
    if (!(change > 0.02)) return neutralColor();
    const hue = now > base ? 2 : 215, strength = Math.sqrt(change);
    return isDark() ? `hsl(${hue} ${10 + 55 * strength}% ${26 + 18 * strength}%)` :
        `hsl(${hue} ${30 + 60 * strength}% ${90 - 22 * strength}%)`;
}

/**
 * One colour for each function, paler where it waits.
 * @param {import("../model/stacking.js").Layer[]} layers
 */
export function layerColors(layers) {
    const functions = [...new Set(layers.map(layer => layer.function).filter(Boolean))];
    return layers.map(layer =>
        (LAYER_COLORS[functions.indexOf(layer.function)] || "#8a909b") +
        (layer.isWaiting ? "70" : ""));
}

/**
 * Clears a canvas and gives it a pixel for each of the screen's. Drawing is in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshPen(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = CANVAS_FONT;
    pen.textBaseline = "middle";
    return pen;
}

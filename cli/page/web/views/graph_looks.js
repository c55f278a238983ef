/* What the boxes of a flame graph say, and their colours. */

import { formatChange, formatPercent, formatValue } from "../format.js";
import { memo } from "../memo.js";
import { make } from "../widgets/dom.js";
import { differenceColor, functionColors, matchColor, neutralColor } from "../widgets/paint.js";

/** @typedef {import("../scene.js").Scene} Scene */
/** @typedef {import("../model/boxes.js").Box} Box */

const rememberedColors = memo(functionColors);

/**
 * "" for an ordinary function.
 * @param {Scene} scene
 * @param {number} fn
 */
export function explainName({ report }, fn) {
    const explanation = report.functions.explanations[fn];
    return explanation ? `This stands for ${explanation}.` : "";
}

/** @param {Scene} scene */
function baseName(scene) {
    return scene.isVersusTypical ? "typical" : "the base";
}

/**
 * Such as "1.20 s (40.0%), +300 ms from 900 ms in the base".
 * @param {Scene} scene
 * @param {number} now
 * @param {number} base
 */
export function describeAmount(scene, now, base) {
    const { measure, weights } = scene;
    const amount = `${formatValue(now, measure)} (${formatPercent(now, weights.now.cum[0])})`;
    return !weights.base ? amount : `${amount}, ${formatChange(now, base, measure)} from ` +
        `${formatValue(base, measure)} in ${baseName(scene)}`;
}

/**
 * @param {Scene} scene
 * @param {string} clickHint
 * @returns {import("../widgets/flame_canvas.js").Looks}
 */
export function graphLooks(scene, clickHint) {
    const { measure, weights, matches, report: { functions } } = scene;
    const usualColor = rememberedColors(functions);
    const name = (/** @type {Box} */ box) => functions.names[box.function] || "all";
    return {
        name,
        amount: box => (weights.base ? formatChange(box.now, box.base, measure) :
            formatValue(box.now, measure)),
        color: box => {
            if (matches && matches[box.function]) return matchColor();
            if (weights.base) return differenceColor(box.now, box.base);
            return matches ? neutralColor() : usualColor(box.function);
        },
        tooltip: box => {
            const flat = box.nodes.reduce((sum, node) => sum + weights.now.flat[node], 0);
            const places = [functions.binaries[box.function], functions.files[box.function]];
            return [
                make("b", {}, name(box)),
                describeAmount(scene, box.now, box.base),
                !box.walk.towardsCallers && box.function > 0 &&
                    `${formatValue(flat, measure)} in the function itself`,
                make("small", {}, places.filter(Boolean).join(" · ")),
                explainName(scene, box.function),
                box.function > 0 && make("small", {}, clickHint),
            ];
        },
    };
}

/**
 * How to read the colours.
 * @param {Scene} scene
 */
export function colorKey(scene) {
    if (!scene.weights.base)
        return scene.matches ? " Matches are purple." : " Colours tell the libraries apart.";
    return make("span", {}, " ", make("b", { className: "more" }, "Red"),
        ` is more than ${baseName(scene)}, `, make("b", { className: "less" }, "blue"),
        " is less, and each stack is as wide as the larger of the two.");
}

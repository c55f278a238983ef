/* One function, with all its callers above it and all its callees below. */

import { formatChange, formatPercent, formatValue } from "../format.js";
import { memo } from "../memo.js";
import { graphAround } from "../model/boxes.js";
import { sumByFunction } from "../model/weights.js";
import { emptyNotice, fill, make } from "../widgets/dom.js";
import { FlameCanvas } from "../widgets/flame_canvas.js";
import { sortableTable } from "../widgets/sortable_table.js";
import { colorKey, describeAmount, graphLooks } from "./graph_looks.js";

/** @typedef {import("../scene.js").Scene} Scene */
/** @typedef {import("../model/boxes.js").Box} Box */

/**
 * Without a name, around the function with the largest flat value.
 * @param {import("../model/report.js").Report} report
 * @param {import("../model/weights.js").Weights} weights
 * @param {string} name
 */
function graphsAround({ tree, functions, functionByName }, weights, name) {
    let fn = functionByName.get(name) || 0;
    if (!name) {
        const { flat } = sumByFunction(tree, weights.width, functions.names.length);
        fn = flat.reduce((best, value, other) => (value > flat[best] ? other : best), 0);
    }
    return {
        focus: graphAround(tree, weights, fn, false),
        callers: graphAround(tree, weights, fn, true),
    };
}

/**
 * @param {Scene} scene
 * @param {string} title
 * @param {Box} center
 * @param {(box: Box) => void} onPick
 */
function neighbours({ measure, weights, report }, title, center, onPick) {
    /** @type {import("../widgets/sortable_table.js").Column<Box>} */
    const comparison = weights.base ? {
        id: "change",
        title: "Change",
        isChange: true,
        value: box => box.now - box.base,
        text: box => formatChange(box.now, box.base, measure),
    } : {
        id: "share",
        title: "%",
        whole: center.now,
        value: box => box.now,
        text: box => formatPercent(box.now, center.now),
    };
    return sortableTable(title.toLowerCase(), {
        columns: [
            { id: "name", title, value: box => report.functions.names[box.function] },
            comparison,
            {
                id: "cum",
                title: "Cum",
                value: box => box.now,
                text: box => formatValue(box.now, measure),
            },
        ],
        rows: center.children(),
        sort: "",
        onPick,
    });
}

/**
 * @param {Scene} scene
 * @returns {import("../main.js").View}
 */
export function callersView(scene) {
    const { state, report } = scene;
    const { names } = report.functions;
    const moveTo = (/** @type {Box} */ box) => state.go({ function: names[box.function] });
    const canvas = new FlameCanvas(moveTo, moveTo);
    const heading = make("div"), lists = make("aside");
    const body = make("div", { className: "beside" }, canvas.element, lists);
    const graphsFor = memo(graphsAround);

    return host => {
        const graph = graphsFor(report, scene.weights, state.get("function"));
        const { focus, callers } = graph;
        if (!focus.width) {
            fill(host, emptyNotice(`${state.get("function")} is in none of these samples`,
                "Pick a function in the table, or right-click one in the flame graph."));
            return;
        }
        fill(heading,
            make("h2", { id: "center" }, names[focus.function], " ",
                make("small", {}, describeAmount(scene, focus.now, focus.base))),
            make("p", { className: "help" }, "All its calls are added up in the outlined box. " +
                "Above it is who called it, and below it what it called.", colorKey(scene)));
        fill(lists, neighbours(scene, "Callers", callers, moveTo),
            neighbours(scene, "Callees", focus, moveTo));
        fill(host, heading, body);
        canvas.show(graph, graphLooks(scene, "Click for its callers and callees."));
    };
}

/* The flame graph. */

import { memo } from "../memo.js";
import { wholeGraph } from "../model/boxes.js";
import { button, fill, make, toggle } from "../widgets/dom.js";
import { FlameCanvas } from "../widgets/flame_canvas.js";
import { colorKey, graphLooks } from "./graph_looks.js";

/**
 * @param {import("../scene.js").Scene} scene
 * @returns {import("../main.js").View}
 */
export function flameView(scene) {
    const { state, report } = scene;
    const { names } = report.functions;
    const showCallers = (/** @type {number} */ fn) =>
        state.go({ view: "callers", function: names[fn] });
    const canvas = new FlameCanvas(box => state.go({ zoom: box.path().map(fn => names[fn]) }),
        box => showCallers(box.function));
    const heading = make("div", { className: "row" });
    const graphFor = memo(wholeGraph);

    return host => {
        const isInverted = Boolean(state.get("invert"));
        const focus = graphFor(report.tree, scene.weights, isInverted)
            .descend(state.getAll("zoom").map(name => report.functionByName.get(name)));
        fill(heading,
            make("p", { className: "help" }, isInverted ?
                "The first row has the functions that did the work themselves. Below each are " +
                    "its callers." :
                "Each box is a function, with what it called below it. Wider is more; left to " +
                    "right is not time.", colorKey(scene)),
            focus.parent && button("unzoom", "Zoom out", () => state.go({ zoom: "" }),
                { title: "Escape" }),
            focus.parent && button("show-callers", "Callers and callees",
                () => showCallers(focus.function), { title: `Of ${names[focus.function]}` }),
            toggle("invert", "Invert", isInverted,
                () => state.go({ invert: isInverted ? "" : "1", zoom: "" }),
                { title: "Start from the functions that did the work" }));
        fill(host, heading, canvas.element);
        canvas.show({ focus },
            graphLooks(scene, "Click to zoom. Right-click for callers and callees."));
    };
}

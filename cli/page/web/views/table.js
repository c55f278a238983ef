/* The table of functions. */

import { formatChange, formatPercent, formatValue } from "../format.js";
import { memo } from "../memo.js";
import { sumByFunction } from "../model/weights.js";
import { emptyNotice, fill, make } from "../widgets/dom.js";
import { sortableTable } from "../widgets/sortable_table.js";

/** @typedef {import("../scene.js").Scene} Scene */
/** @typedef {import("../model/weights.js").Sums} Sums */

/**
 * @param {import("../model/report.js").Report} report
 * @param {import("../model/weights.js").Weights} weights
 */
function totalsByFunction({ tree, functions }, { now, base }) {
    const count = functions.names.length;
    return { now: sumByFunction(tree, now, count), base: base && sumByFunction(tree, base, count) };
}

/**
 * @param {Scene} scene
 * @param {Sums} now
 * @param {Sums | null} base
 * @param {"flat" | "cum"} sum
 * @returns {import("../widgets/sortable_table.js").Column<number>[]}
 */
function columnsOfSum({ measure, weights }, now, base, sum) {
    const title = sum === "flat" ? "Flat" : "Cum", whole = weights.now.cum[0];
    const value = (/** @type {number} */ fn) => now[sum][fn];
    /** @type {ReturnType<columnsOfSum>} */
    const change = !base ? [] : [{
        id: `${sum}-change`,
        title: `${title} change`,
        isChange: true,
        value: fn => value(fn) - base[sum][fn],
        text: fn => formatChange(value(fn), base[sum][fn], measure),
    }];
    return [
        ...change,
        { id: sum, title, value, text: fn => formatValue(value(fn), measure) },
        { id: `${sum}-pc`, title: "%", whole, value, text: fn => formatPercent(value(fn), whole) },
    ];
}

/**
 * @param {Scene} scene
 * @returns {import("../main.js").View}
 */
export function tableView(scene) {
    const { state, report } = scene;
    const { names, binaries } = report.functions;
    const totalsFor = memo(totalsByFunction);

    return host => {
        const { matches } = scene;
        const { now, base } = totalsFor(report, scene.weights);
        const rows = [...names.keys()]
            .filter(fn => (now.cum[fn] || base && base.cum[fn]) && (!matches || matches[fn]));
        fill(host,
            make("p", { className: "help" }, make("b", {}, "Flat"), ` is ${scene.measure.flat}. `,
                make("b", {}, "Cum"), " adds everything that it called. Click a heading to sort, " +
                "or a row for its callers and callees."),
            !rows.length ? emptyNotice("No function matches the search") :
                sortableTable("functions", {
                    columns: [
                        ...columnsOfSum(scene, now, base, "flat"),
                        ...columnsOfSum(scene, now, base, "cum"),
                        { id: "name", title: "Function", value: fn => names[fn] },
                        { id: "binary", title: "Binary", value: fn => binaries[fn] },
                    ],
                    rows,
                    sort: state.get("sort"),
                    onSort: sort => state.go({ sort }),
                    onPick: fn => state.go({ view: "callers", function: names[fn] }),
                }));
    };
}

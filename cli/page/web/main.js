/* Starts the page, and redraws it whenever the state changes. */

import { unpackReport } from "./model/report.js";
import { Scene } from "./scene.js";
import { State } from "./state.js";
import { callersView } from "./views/callers.js";
import { flameView } from "./views/flame.js";
import { showHeader, systemIsDark } from "./views/header.js";
import { locksView } from "./views/locks.js";
import { noSpansNotice, SpansPanel } from "./views/spans.js";
import { tableView } from "./views/table.js";
import { toolbar, whyNoSamples } from "./views/toolbar.js";
import { emptyNotice, fill } from "./widgets/dom.js";
import { hideTooltip } from "./widgets/tooltip.js";

/** @typedef {(host: HTMLElement) => void} View Shows the scene, as it is now, in `host`. */

/** @param {string} id Of an element in page.html. */
function part(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

class Page {
    /** @param {import("./model/report.js").Report} report */
    constructor(report) {
        this.state = new State(() => this.draw());
        const scene = this.scene = new Scene(report, this.state);
        this.toolbar = toolbar(scene);
        this.flame = flameView(scene);
        this.views = new Map([
            ["table", tableView(scene)],
            ["callers", callersView(scene)],
            ["locks", locksView(scene)],
        ]);
        this.spans = scene.series && new SpansPanel(scene);
        addEventListener("keydown", event => this.press(event));
        systemIsDark.addEventListener("change", () => this.draw());
    }

    draw() {
        const { scene, spans } = this, { view } = scene, host = part("view");
        hideTooltip();
        showHeader(scene, part("header"));
        part("spans").hidden = view !== "frames" || !spans;
        part("toolbar").hidden = view === "frames" && !spans;
        if (view === "frames" && spans) spans.show(part("spans"));
        this.toolbar(part("toolbar"));
        if (view === "frames" && !spans)
            fill(host, noSpansNotice(scene));
        else if (view !== "locks" && !scene.weights.width.cum[0])
            fill(host, emptyNotice("Nothing to show", ...whyNoSamples(scene)));
        else
            (this.views.get(view) || this.flame)(host);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { key, target } = event, { scene, state, spans } = this;
        const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
        if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
        if (key === "/")
            part("search").focus();
        else if (key === "Escape")
            state.go(state.get("zoom") ? { zoom: "" } : { bars: "" });
        else if (/^Arrow(Left|Right)$/.test(key) && spans && scene.view === "frames")
            spans.step(key === "ArrowLeft" ? -1 : 1, event.shiftKey);
        else
            return;
        event.preventDefault();
    }
}

unpackReport(part("data").textContent || "")
    .then(report => new Page(report).draw())
    .catch(error => {
        fill(part("view"), emptyNotice("This report cannot be shown", "The file is incomplete, " +
            "or the browser is older than Chrome 111, Firefox 119 or Safari 16.4.", String(error)));
    })
    .then(() => performance.mark("shown"));

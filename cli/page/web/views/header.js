/* The command that was profiled, the tabs, and the switch between light and dark. */

import { counted, formatTime } from "../format.js";
import { button, fill, make, toggle } from "../widgets/dom.js";

/** @typedef {import("../scene.js").Scene} Scene */

export const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {Scene} scene */
function facts({ profile, isOfSpans }) {
    const pids = new Set(profile.sources.map(each => each.pid));
    return [
        profile.durationNs > 0 && `over ${formatTime(profile.durationNs)}`,
        pids.size > 1 && counted(pids.size, "process"),
        profile.hasBase && !isOfSpans && "compared with a base",
        profile.isFiltered && "filtered by options",
    ].filter(Boolean).join(" · ");
}

/** @param {Scene} scene */
function tabs({ state, view, allSeries }) {
    const present = Object.entries({ frame: "Frames", request: "Requests", scope: "Scopes" })
        .filter(([noun]) => allSeries.some(series => series.noun === noun));
    const spans = present.length ? present[0][1] : "Frames and requests";
    return Object.entries({
        flame: "Flame graph", table: "Table", callers: "Callers", locks: "Locks", frames: spans,
    }).map(([id, title]) => toggle(`view-${id}`, title, id === view, () => state.go({ view: id })));
}

/**
 * @param {Scene} scene
 * @param {HTMLElement} host
 */
export function showHeader(scene, host) {
    const { state, report } = scene;
    const isDark = state.get("theme") ? state.get("theme") === "dark" : systemIsDark.matches;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    const command = (report.profiles[0] || scene.profile).command || "Profile";
    document.title = `${command} – libprof`;
    fill(host,
        make("nav", {}, ...tabs(scene)),
        make("h1", { title: command }, command),
        make("small", { id: "facts" }, facts(scene)),
        button("theme", isDark ? "Light" : "Dark",
            () => state.go({ theme: isDark ? "light" : "dark" })));
}

/* The locks that threads waited for and, for one of them, its holders beside its waiters. */

import { counted, formatChange, formatCount, formatTime, NANOSECONDS } from "../format.js";
import { pairLocks } from "../model/locks.js";
import { button, emptyNotice, fill, make } from "../widgets/dom.js";
import { sortableTable, sortRows } from "../widgets/sortable_table.js";
import { explainName } from "./graph_looks.js";

/** @typedef {import("../scene.js").Scene} Scene */
/** @typedef {import("../model/locks.js").Lock} Lock */
/** @typedef {import("../widgets/sortable_table.js").Column<Lock>} Column */

const MOST_STACKS = 12, MOST_CALLERS = 6, MOST_THREADS = 4;

const SIDES = {
    holders: { kind: "mutex", title: "Who held it", meaning: "where each let go, and the " +
        "waiting it caused." },
    waiters: { kind: "block", title: "Who waited", meaning: "where each stood still, and for " +
        "how long." },
};

/** @param {string} kind */
function howToRecord(kind) {
    return `This report has no ${kind} profile. Record with LIBPROF_PROFILES=mutex,block, and ` +
        "give prof report the output folder.";
}

/** @param {Scene} scene */
function noLocksNotice(scene) {
    const profiles = ["mutex", "block"].flatMap(kind => scene.profileOf(kind) || []);
    if (!profiles.length)
        return emptyNotice("Locks were not recorded", howToRecord("mutex or block"));
    if (profiles.some(profile => profile.size || profile.isFiltered))
        return emptyNotice("No wait for a lock passes the filters");
    return emptyNotice("No thread waited for a lock", ...profiles.flatMap(each => each.notes));
}

/**
 * @param {Scene} scene
 * @param {Lock[]} locks
 * @param {"holders" | "waiters"} side
 * @param {string} title
 * @returns {Column[]}
 */
function sideColumns(scene, locks, side, title) {
    const profile = scene.profileOf(SIDES[side].kind);
    /** @type {Column} */
    const change = {
        id: `${side}-change`,
        title: "Change",
        isChange: true,
        value: lock => lock[side].delayNs - lock[side].baseDelayNs,
        text: lock => formatChange(lock[side].delayNs, lock[side].baseDelayNs, NANOSECONDS),
    };
    return !profile ? [] : [{
        id: side,
        title,
        whole: locks.reduce((most, lock) => Math.max(most, lock[side].delayNs), 0),
        value: lock => lock[side].delayNs,
        text: lock => (lock[side].delayNs ? formatTime(lock[side].delayNs) : "–"),
    }, ...(profile.hasBase ? [change] : [])];
}

/**
 * @param {Scene} scene
 * @param {number} node
 * @param {{delayNs: number, count: number, threads: Set<string>}} stack
 * @param {number} wholeNs
 */
function stackItem(scene, node, { delayNs, count, threads }, wholeNs) {
    const { report } = scene;
    const names = report.tree.stackOf(node).map(fn => report.functions.names[fn]);
    const callers = names.slice(1, 1 + MOST_CALLERS).map(name => ` ← ${name}`).join("");
    const threadNames = [...threads].slice(0, MOST_THREADS).join(", ");
    const amount = make("span", { className: "number" }, formatTime(delayNs));
    amount.style.backgroundSize = `${100 * delayNs / wholeNs}% 100%`;
    return make("li", { title: names.join("\n") }, amount, make("div", {},
        make("b", {}, names[0]), callers, names.length > 1 + MOST_CALLERS && " ← …",
        make("small", {}, counted(count, "wait"), threadNames && ` · thread ${threadNames}`,
            threads.size > MOST_THREADS && ` and ${threads.size - MOST_THREADS} more`),
        make("small", {}, explainName(scene, report.tree.function[node]))));
}

/**
 * @param {Scene} scene
 * @param {Lock} lock
 * @param {"holders" | "waiters"} side
 */
function sidePanel(scene, lock, side) {
    const { kind, title, meaning } = SIDES[side];
    const stacks = [...lock[side].stacks].sort((a, b) => b[1].delayNs - a[1].delayNs);
    const showGraph = () => scene.state.go({
        view: "flame", kind, sample: "", zoom: "", bars: "",
        "label.lock": lock.name, "label.pid": lock.pid,
    });
    const whyEmpty = !scene.profileOf(kind) ? howToRecord(kind) :
        side === "holders" && !["mutex", "rwlock"].includes(lock.type) ?
            `Only a mutex or rwlock has a holder, and this is a wait of type ${lock.type}.` :
            "None was recorded for this lock.";
    return make("section", { id: side },
        make("div", { className: "row" },
            make("p", { className: "help" }, make("b", {}, title), `: ${meaning}`),
            stacks.length > 0 && button(`${side}-graph`, "Flame graph", showGraph)),
        !stacks.length && make("p", {}, whyEmpty),
        make("ol", {}, ...stacks.slice(0, MOST_STACKS)
            .map(([node, stack]) => stackItem(scene, node, stack, lock[side].delayNs))),
        stacks.length > MOST_STACKS && make("p", { className: "help" },
            `The flame graph has ${counted(stacks.length - MOST_STACKS, "more stack")}.`));
}

/**
 * @param {Scene} scene
 * @returns {import("../main.js").View}
 */
export function locksView(scene) {
    const { state, report } = scene;
    const mutex = scene.profileOf("mutex"), block = scene.profileOf("block");
    const process = (/** @type {Lock} */ { pid }) => report.processNames.get(pid) || pid;

    return host => {
        const locks = pairLocks(mutex, block, state.filters());
        if (!locks.length) {
            fill(host, noLocksNotice(scene));
            return;
        }
        const waits = (/** @type {Lock} */ lock) => lock.waiters.count || lock.holders.count;
        /** @type {import("../widgets/sortable_table.js").TableContent<Lock>} */
        const content = {
            columns: [
                { id: "name", title: "Lock", value: lock => lock.name },
                { id: "type", title: "Type", value: lock => lock.type },
                { id: "process", title: "Process", value: process },
                ...sideColumns(scene, locks, "holders", "Holders caused"),
                ...sideColumns(scene, locks, "waiters", "Waiters waited"),
                { id: "waits", title: "Waits", value: waits, text: row => formatCount(waits(row)) },
            ],
            rows: locks.sort((a, b) => b.waiters.delayNs - a.waiters.delayNs),
            sort: state.get("locksort"),
            onSort: locksort => state.go({ locksort }),
            onPick: lock => state.go({ lock: lock.id }),
        };
        const picked = locks.find(lock => lock.id === state.get("lock")) ||
            sortRows(content).rows[0];
        const { scrollTop } = host.querySelector("#locks") || { scrollTop: 0 };
        const table = sortableTable("locks", { ...content, picked });
        fill(host,
            make("p", { className: "help" }, "Each row is something that threads waited for, by " +
                "its variable's name or its address. Five threads that wait a second count as " +
                "five seconds. Click a row; to wait less, shorten what its holders do."),
            table,
            make("h2", {}, picked.name),
            make("div", { className: "sides" }, sidePanel(scene, picked, "holders"),
                sidePanel(scene, picked, "waiters")));
        table.scrollTop = scrollTop;
    };
}

/* The choice of kind, measure and filters, the search, and what they come to. */

import { formatValue } from "../format.js";
import { memo } from "../memo.js";
import { filterChoices, filterKeys } from "../model/filters.js";
import { sumOfMatches } from "../model/weights.js";
import { button, fill, make, menu, toggle } from "../widgets/dom.js";
import { describeKind, describeMeasure } from "../wording.js";
import { describeAmount } from "./graph_looks.js";
import { describeSelection } from "./span_names.js";

/** @typedef {import("../scene.js").Scene} Scene */
/** @typedef {import("../model/profile.js").Profile} Profile */
/** @typedef {import("../model/report.js").Measure} Measure */

const MOST_CHOICES = 500, MOST_FILTERS = 12;
const KEY_TITLES = new Map([["pid", "process"], ["tid", "thread id"]]);

/**
 * @param {Scene["report"]} report
 * @param {Profile} profile
 * @param {Measure} measure
 * @returns {Map<string, [string, string][]>}
 */
function choicesByKey(report, profile, measure) {
    return new Map(filterKeys(profile).slice(0, MOST_FILTERS).map(key => [
        key,
        filterChoices(profile, measure, key).slice(0, MOST_CHOICES).map(([value, total]) => {
            const name = key === "pid" && report.processNames.get(value) || value;
            return [value, `${name} – ${formatValue(total, measure)}`];
        }),
    ]));
}

/**
 * A filter that is in force always shows, even if this profile lacks its label.
 * @param {Scene} scene
 * @param {Map<string, [string, string][]>} choicesOf
 */
function filterMenus({ state }, choicesOf) {
    const keys = new Set([...choicesOf.keys(), ...state.filters().map(([key]) => key)]);
    return [...keys].map(key => {
        const chosen = state.get(`label.${key}`), choices = [...choicesOf.get(key) || []];
        if (chosen && !choices.some(([value]) => value === chosen)) choices.push([chosen, chosen]);
        if (!chosen && choices.length < (key === "pid" || key === "thread" ? 2 : 1)) return null;
        const label = menu(`filter-${key}`, KEY_TITLES.get(key) || key,
            [["", "all"], ...choices], chosen, value => state.go({ [`label.${key}`]: value }));
        label.classList.toggle("active", chosen !== "");
        return label;
    });
}

/** @param {Scene} scene */
function kindButtons({ state, report, profile: current }) {
    return report.profiles.map(profile => {
        const { title, meaning } = describeKind(profile.kind), measure = profile.defaultMeasure;
        const total = make("small", {}, formatValue(profile.totalOf(measure), measure));
        const choose = () => state.go({
            kind: profile.kind, sample: "", zoom: "",
            ...state.withoutFilters(key => !profile.labelKeys.has(key)),
        });
        return toggle(`kind-${profile.kind}`, make("span", {}, title, " ", total),
            profile === current, choose, { title: meaning });
    });
}

/** @param {Scene} scene */
function describeMatches(scene) {
    const { matches, weights, report } = scene;
    if (!matches) return "";
    const [now, base] = [weights.now, weights.base]
        .map(sums => (sums ? sumOfMatches(report.tree, sums, matches) : 0));
    return now || base ? `Matched ${describeAmount(scene, now, base)}` : "No match";
}

/**
 * @param {Scene} scene
 * @returns {import("../main.js").View}
 */
export function toolbar(scene) {
    const { state, report } = scene;
    /** @type {HTMLInputElement} */
    const search = make("input", {
        id: "search", type: "search", placeholder: "Search functions  ( / )", spellcheck: false,
        title: "Text or a regular expression",
        oninput: () => state.adjust({ search: search.value }),
    });
    const menus = make("div", { className: "menus" }), matched = make("output", { id: "matched" });
    const controls = make("div", { className: "row" }, menus, matched, search);
    const meaning = make("p", { id: "meaning" }), notes = make("div", { id: "notes" });
    const choicesFor = memo(choicesByKey);
    /** @param {Profile[]} profiles Not empty ones, whose notes are shown in place of the view. */
    const showNotes = profiles => fill(notes,
        ...[...new Set(profiles.flatMap(each => each.notes))].map(note => make("p", {}, note)));

    return host => {
        fill(host, controls, meaning, notes);
        search.hidden = matched.hidden = meaning.hidden = scene.view === "locks";
        if (scene.view === "locks") {
            const sides = ["block", "mutex"].flatMap(kind => scene.profileOf(kind) || []);
            const [first] = sides;
            const choices = first ? [...choicesFor(report, first, first.defaultMeasure)] : [];
            showNotes(sides.filter(side => side.size));
            // A holder and its waiters share only the process.
            fill(menus, ...filterMenus(scene, new Map(choices.filter(([key]) => key === "pid"))));
            return;
        }
        const { profile, measure, weights } = scene;
        const selection = scene.view === "frames" ? "" : describeSelection(scene);
        fill(menus,
            make("div", { id: "kinds" }, ...kindButtons(scene)),
            profile.measures.length > 1 && menu("measure", "",
                profile.measures.map(each => [each.name, describeMeasure(each)]), measure.name,
                sample => state.go({ sample })),
            ...filterMenus(scene, choicesFor(report, profile, measure)),
            selection && toggle("unselect", `${selection} ✕`, true, () => state.go({ bars: "" })));
        if (search.value !== state.get("search")) search.value = state.get("search");
        fill(matched, describeMatches(scene));
        fill(meaning,
            make("b", { id: "total" },
                `${describeMeasure(measure)}: ${formatValue(weights.now.cum[0], measure)}`),
            weights.base && ` against ${formatValue(weights.base.cum[0], measure)}`,
            `. ${describeKind(profile.kind).meaning}`);
        showNotes(profile.totalOf(measure) ? [profile] : []);
    };
}

/**
 * The reasons why a scene has no samples.
 * @param {Scene} scene
 * @returns {import("../widgets/dom.js").Child[]}
 */
export function whyNoSamples({ state, profile, measure, isOfSpans }) {
    if (!profile.totalOf(measure)) {
        const other = profile.measures.find(each => profile.totalOf(each));
        return [
            other ? `The total of ${describeMeasure(measure)} is zero.` : profile.whyEmpty,
            other && button("other-measure", `Show ${describeMeasure(other)}`,
                () => state.go({ sample: other.name })),
            ...profile.notes,
        ];
    }
    if (state.filters().length) {
        return ["No sample passes the filters.",
            button("unfilter", "Remove the filters", () => state.go(state.withoutFilters()))];
    }
    return [isOfSpans && "No sample of this kind fell there. Samples are taken now and then, so " +
        "a short span may get none: drag over several."];
}

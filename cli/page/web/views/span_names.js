/* Names for the chosen frames or scopes. */

import { formatCount, formatTime } from "../format.js";

/**
 * With the number that `prof top --frame` or `--span` takes.
 * @param {import("../scene.js").Scene} scene
 * @param {import("../model/series.js").Span} span
 */
export function spanName({ profile }, span) {
    const number = profile.labelText(span.id);
    return span.name ? `${span.name} (span ${number})` : `Frame ${number}`;
}

/**
 * "" if nothing is selected.
 * @param {import("../scene.js").Scene} scene
 */
export function describeSelection(scene) {
    const { series, selectedBars } = scene;
    if (!series || !selectedBars) return "";
    const spans = series.bars.slice(selectedBars.first, selectedBars.end);
    const duration = formatTime(spans.reduce((ns, span) => ns + span.durationNs, 0));
    const first = spanName(scene, spans[0]);
    return spans.length === 1 ? `${first}: ${duration}` :
        `${first} and ${formatCount(spans.length - 1)} more: ${duration} in all`;
}

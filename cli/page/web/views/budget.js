/* How long a frame or request may take. */

import { percentilesNs } from "../model/series.js";

const REFRESH_RATES_HZ = [240, 144, 120, 90, 60, 30];

/** A loop that paces itself to its budget ends half its frames a hair over it. */
export const BUDGET_TOLERANCE = 0.05;

/**
 * For frames, the period of the fastest usual display that the median keeps up with. Otherwise a
 * round number, at least twice the median.
 * @param {import("../model/series.js").Series} series
 */
export function defaultBudgetNs(series) {
    const medianNs = Math.max(percentilesNs(series, [0.5])[0], 1);
    const rateHz = REFRESH_RATES_HZ.find(hz => medianNs <= 1e9 / hz * (1 + BUDGET_TOLERANCE));
    if (series.noun === "frame" && rateHz && medianNs > 1e9 / rateHz / 4) return 1e9 / rateHz;
    const decade = 10 ** Math.floor(Math.log10(2 * medianNs));
    return decade * ([1, 2, 5].find(step => step * decade >= 2 * medianNs) || 10);
}

/* The one tooltip, which follows the pointer. */

import { fill, make } from "./dom.js";

const POINTER_GAP = 14;

const tooltip = document.body.appendChild(make("div", { id: "tooltip", hidden: true }));

/**
 * @param {MouseEvent} event
 * @param {import("./dom.js").Child[]} lines
 */
export function showTooltip(event, lines) {
    fill(tooltip, ...lines.map(line => line && make("div", {}, line)));
    tooltip.hidden = false;
    const left = Math.min(event.clientX + POINTER_GAP, innerWidth - tooltip.offsetWidth - 4);
    const below = event.clientY + POINTER_GAP;
    const top = below + tooltip.offsetHeight < innerHeight ? below :
        event.clientY - POINTER_GAP - tooltip.offsetHeight;
    tooltip.style.transform = `translate(${Math.max(left, 0)}px, ${Math.max(top, 0)}px)`;
}

export function hideTooltip() {
    tooltip.hidden = true;
}

/* Builds elements. Strings only ever become text nodes, so no name can turn into markup. */

/** @typedef {Node | string | null | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
    return fill(Object.assign(document.createElement(tag), properties), ...children);
}

/**
 * Replaces an element's children. The focus stays with whatever takes over its id.
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
    const wanted = /** @type {(Node | string)[]} */ (children.filter(Boolean));
    const present = parent.childNodes;
    // Taking an element out, even for a moment, would lose its scroll position and end a drag.
    if (wanted.length === present.length && wanted.every((child, i) => child === present[i]))
        return parent;
    const focused = document.activeElement;
    parent.replaceChildren(...wanted);
    const heir = focused && !focused.isConnected && document.getElementById(focused.id);
    if (heir) heir.focus({ preventScroll: true });
    return parent;
}

/**
 * @param {string} id
 * @param {Child} text
 * @param {() => void} onclick
 * @param {Partial<HTMLButtonElement>} properties
 */
export function button(id, text, onclick, properties = {}) {
    return make("button", { id, onclick, ...properties }, text);
}

/**
 * @param {string} id
 * @param {Child} text
 * @param {boolean} isOn
 * @param {() => void} onclick
 * @param {Partial<HTMLButtonElement>} properties
 */
export function toggle(id, text, isOn, onclick, properties = {}) {
    return button(id, text, onclick, { ariaPressed: String(isOn), ...properties });
}

/**
 * @param {string} id
 * @param {string} title
 * @param {[string, string][]} choices Values and their texts.
 * @param {string} chosen
 * @param {(value: string) => void} onChoice
 */
export function menu(id, title, choices, chosen, onChoice) {
    /** @type {HTMLSelectElement} */
    const select = make("select", { id, onchange: () => onChoice(select.value) },
        ...choices.map(([value, text]) =>
            make("option", { value, selected: value === chosen }, text)));
    return make("label", {}, title, select);
}

/**
 * Says why there is nothing to show.
 * @param {string} heading
 * @param {Child[]} reasons
 */
export function emptyNotice(heading, ...reasons) {
    return make("div", { className: "empty" }, make("h2", {}, heading),
        ...reasons.map(reason => reason && make("p", {}, reason)));
}

/* All that the reader has chosen. It lives in the address, so links and Back work. */

/**
 * @typedef {"view" | "kind" | "sample" | "search" | "invert" | "zoom" | "function" | "sort" |
 *     "lock" | "locksort" | "series" | "order" | "bars" | "range" | "budget" | "stack" |
 *     "versus" | "theme" | `label.${string}`} Key
 * @typedef {{[key in Key]?: string | string[]}} Changes An empty value removes a key.
 */

/** Browsers refuse a page that rewrites its address many times a second. */
const ADDRESS_DELAY_MS = 150;

export class State {
    /** @param {() => void} onChange */
    constructor(onChange) {
        this.onChange = onChange;
        this.parameters = new URLSearchParams(location.hash.slice(1));
        this.addressTimer = 0;
        addEventListener("popstate", () => {
            this.cancelPendingAddress();
            this.parameters = new URLSearchParams(location.hash.slice(1));
            onChange();
        });
    }

    /** @param {Key} key */
    get(key) {
        return this.parameters.get(key) || "";
    }

    /** @param {Key} key */
    getAll(key) {
        return this.parameters.getAll(key);
    }

    /** @returns {[string, string][]} */
    filters() {
        return [...this.parameters]
            .filter(([key, value]) => key.startsWith("label.") && value)
            .map(([key, value]) => [key.slice("label.".length), value]);
    }

    /**
     * The changes that remove filters.
     * @param {(key: string) => boolean} isRemoved
     * @returns {Changes}
     */
    withoutFilters(isRemoved = () => true) {
        const keys = this.filters().map(([key]) => key).filter(isRemoved);
        return Object.fromEntries(keys.map(key => [`label.${key}`, ""]));
    }

    /**
     * A step that Back undoes.
     * @param {Changes} changes
     */
    go(changes) {
        if (this.addressTimer) this.replaceAddress();
        this.apply(changes);
        if (location.hash.slice(1) !== String(this.parameters))
            history.pushState(null, "", `#${this.parameters}`);
        this.onChange();
    }

    /**
     * One of many small changes, as in typing or dragging.
     * @param {Changes} changes
     */
    adjust(changes) {
        this.apply(changes);
        if (!this.addressTimer)
            this.addressTimer = setTimeout(() => this.replaceAddress(), ADDRESS_DELAY_MS);
        this.onChange();
    }

    /** @private @param {Changes} changes */
    apply(changes) {
        for (const [key, value] of Object.entries(changes)) {
            this.parameters.delete(key);
            for (const each of [value].flat()) if (each) this.parameters.append(key, each);
        }
    }

    /** @private */
    replaceAddress() {
        this.cancelPendingAddress();
        history.replaceState(null, "", `#${this.parameters}`);
    }

    /** @private */
    cancelPendingAddress() {
        clearTimeout(this.addressTimer);
        this.addressTimer = 0;
    }
}

/**
 * Reads "5" or "5-9", counted from 1, as the indexes from `first` up to, but without, `end`.
 * @param {string} text
 * @param {number} count
 * @returns {Stretch | null}
 * @typedef {{first: number, end: number}} Stretch
 */
export function parseStretch(text, count) {
    const match = /^(\d+)(?:-(\d+))?$/.exec(text);
    if (!match) return null;
    const first = Math.max(Number(match[1]) - 1, 0);
    const end = Math.min(Number(match[2] || match[1]), count);
    return first < end ? { first, end } : null;
}

/** @param {Stretch} stretch */
export function stretchText({ first, end }) {
    return end - first === 1 ? `${end}` : `${first + 1}-${end}`;
}

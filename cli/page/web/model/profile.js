/* The samples of one kind, as columns. */

/** @typedef {import("./report.js").Measure} Measure */

export class Profile {
    /**
     * @param {import("./report.js").PackedProfile} packed
     * @param {import("./report.js").Labels} labels
     */
    constructor(packed, labels) {
        this.kind = packed.kind;
        this.command = packed.command;
        this.durationNs = packed.durationNs;
        this.notes = packed.notes;
        this.whyEmpty = packed.whyEmpty;
        this.sources = packed.sources;
        this.baseSources = packed.baseSources;
        this.measures = packed.measures;
        this.defaultMeasure = packed.measures[packed.defaultMeasure];
        this.nodes = packed.nodes;
        this.size = packed.nodes.length;
        this.firstBaseSample = packed.firstBaseSample;
        this.hasBase = packed.hasBase;
        this.isFiltered = packed.isFiltered;
        this.labels = labels;
        /** @private */
        this.packed = packed;
        /** @private @type {Map<string, Int32Array>} */
        this.labelColumns = new Map();

        /** @type {Map<string, boolean>} The keys in use, and whether their values are text. */
        this.labelKeys = new Map();
        for (const id of new Set(packed.labelIds))
            if (id) this.labelKeys.set(labels.keys[id], typeof labels.values[id] === "string");
    }

    /** @param {string} name */
    measureNamed(name) {
        return this.measures.find(measure => measure.name === name);
    }

    /** @param {Measure} measure */
    valuesOf(measure) {
        return this.packed.values[this.measures.indexOf(measure)];
    }

    /**
     * Without the base.
     * @param {Measure} measure
     */
    totalOf(measure) {
        const values = this.valuesOf(measure);
        let total = 0;
        for (let sample = 0; sample < this.firstBaseSample; sample++) total += values[sample];
        return total;
    }

    /**
     * For each sample, the id of its label with this key, or 0. Ids are the same in all profiles.
     * @param {string} key
     */
    labelColumn(key) {
        let column = this.labelColumns.get(key);
        if (column) return column;
        column = new Int32Array(this.size);
        const { labelIds } = this.packed;
        const hasKey = this.labels.keys.map(other => other === key);
        for (let sample = 0, at = 0; at < labelIds.length; at++) {
            if (!labelIds[at]) sample++;
            else if (hasKey[labelIds[at]]) column[sample] = labelIds[at];
        }
        this.labelColumns.set(key, column);
        return column;
    }

    /**
     * A label's value as text; "" for id 0.
     * @param {number} id
     */
    labelText(id) {
        return String(this.labels.values[id]);
    }
}

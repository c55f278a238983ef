/* Unpacks the data that page_data.c has written into the page. */

import { CallTree } from "./call_tree.js";
import { Profile } from "./profile.js";

/**
 * @typedef {object} Measure A sample type.
 * @property {string} name
 * @property {"time" | "size" | "other"} dimension
 * @property {number} factor Turns a value into nanoseconds or bytes.
 * @property {string} flat What a function's own value means.
 *
 * @typedef {object} Source One file that went into a profile.
 * @property {number} pid 0 if unknown.
 * @property {string} program
 * @property {number} startNs Since 1970.
 *
 * @typedef {object} PackedProfile
 * @property {string} kind
 * @property {string | null} command
 * @property {number} durationNs
 * @property {string[]} notes
 * @property {string} whyEmpty What to say if it is.
 * @property {Source[]} sources
 * @property {Source[]} baseSources
 * @property {Measure[]} measures
 * @property {number} defaultMeasure
 * @property {number[]} nodes For each sample, its stack as a node of the call tree.
 * @property {number[][]} values For each measure, each sample's value.
 * @property {number[]} labelIds For each sample, its labels and then 0.
 * @property {boolean} isFiltered By options of the command.
 * @property {boolean} hasBase
 * @property {number} firstBaseSample Those from here on are of the base.
 *
 * @typedef {object} Labels Every distinct label, by an id from 1.
 * @property {string[]} keys
 * @property {(string | number)[]} values
 *
 * @typedef {object} Functions Every distinct function, by an id from 1.
 * @property {string[]} names
 * @property {string[]} files
 * @property {string[]} binaries
 * @property {(string | null)[]} explanations For names that are not a function's own.
 *
 * @typedef {object} Report
 * @property {Functions} functions
 * @property {Map<string, number>} functionByName
 * @property {Map<string, string>} processNames By pid, such as "nginx 1234".
 * @property {CallTree} tree
 * @property {Profile[]} profiles Those with stacks of code.
 * @property {Profile | undefined} spans
 */

/**
 * @param {string} base64 Of gzipped JSON.
 * @returns {Promise<Report>}
 */
export async function unpackReport(base64) {
    const binary = atob(base64);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    /**
     * @type {{profiles: PackedProfile[], functions: [string, string, string, string | null][],
     *     stepsToParent: number[], nodeFunctions: number[], labels: [string, string | number][]}}
     */
    const packed = await new Response(inflated).json();
    const labels = {
        keys: packed.labels.map(label => label[0]),
        values: packed.labels.map(label => label[1]),
    };
    const profiles = packed.profiles.map(profile => new Profile(profile, labels));
    return {
        functions: {
            names: packed.functions.map(fn => fn[0]),
            files: packed.functions.map(fn => fn[1]),
            binaries: packed.functions.map(fn => fn[2]),
            explanations: packed.functions.map(fn => fn[3]),
        },
        functionByName: new Map(packed.functions.map(([name], id) => [name, id])),
        processNames: new Map(profiles.flatMap(profile => profile.sources).reverse()
            .map(({ pid, program }) => [String(pid), `${program} ${pid}`])),
        tree: new CallTree(packed.stepsToParent, packed.nodeFunctions),
        profiles: profiles.filter(profile => profile.kind !== "spans"),
        spans: profiles.find(profile => profile.kind === "spans"),
    };
}

/* The stacks of all profiles as one tree. Node 0 is the root, and parents come before children,
 * so a loop over the nodes, up or down, does the work of a recursion. */

export class CallTree {
    /**
     * @param {number[]} stepsToParent
     * @param {number[]} functions
     */
    constructor(stepsToParent, functions) {
        this.size = functions.length;
        this.function = Int32Array.from(functions);
        this.parent = new Int32Array(this.size);
        this.firstChild = new Int32Array(this.size);
        this.nextSibling = new Int32Array(this.size);
        for (let node = this.size - 1; node > 0; node--) {
            const parent = node - stepsToParent[node];
            this.parent[node] = parent;
            this.nextSibling[node] = this.firstChild[parent];
            this.firstChild[parent] = node;
        }
        /** Whether no caller is the same function. Summing only these counts recursion once. */
        this.isOutermost = this.findOutermost();
    }

    findOutermost() {
        const isOutermost = new Uint8Array(this.size);
        const timesOnStack = new Int32Array(this.function.reduce((a, b) => Math.max(a, b)) + 1);
        for (let node = this.firstChild[0]; node;) {
            isOutermost[node] = timesOnStack[this.function[node]]++ ? 0 : 1;
            let next = this.firstChild[node];
            for (; node && !next; node = this.parent[node]) {
                timesOnStack[this.function[node]]--;
                next = this.nextSibling[node];
            }
            node = next;
        }
        return isOutermost;
    }

    /** @param {number} wanted A function. */
    outermostCallsOf(wanted) {
        const nodes = [];
        for (let node = 1; node < this.size; node++)
            if (this.function[node] === wanted && this.isOutermost[node]) nodes.push(node);
        return nodes;
    }

    /**
     * The functions of a stack, leaf first.
     * @param {number} node
     */
    stackOf(node) {
        const functions = [];
        for (; node; node = this.parent[node]) functions.push(this.function[node]);
        return functions;
    }
}

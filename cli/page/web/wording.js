/* What the kinds and the measures mean, for someone who has never profiled. */

const KINDS = new Map([
    ["cpu", ["CPU", "Where the program computed. Time spent waiting is not in here."]],
    ["wall", ["Wall time", "Where each thread's time went, computing or waiting. Threads add " +
        "up, so the total can be longer than the run."]],
    ["heap", ["Heap", "Which code allocated the memory. What is still in use shows leaks; what " +
        "was allocated in all shows churn."]],
    ["allocs", ["Allocations", "Which code allocated memory, whether or not it was freed since."]],
    ["peak", ["Peak memory", "Which code had allocated the memory that was in use when the " +
        "program used most."]],
    ["mutex", ["Lock holders", "Which code held a mutex while other threads waited for it. It " +
        "is charged with their waiting, at the place where it let go."]],
    ["block", ["Waits", "Where threads waited for a lock, a condition or another thread. An " +
        "idle worker waits too, so a long wait need not be a problem."]],
    ["threadcreate", ["Thread starts", "Which code started threads."]],
    ["threads", ["Threads", "Where each thread was at one moment."]],
    ["spans", ["Spans", "How long the frames and scopes took, by name."]],
]);

const MEASURES = new Map([
    ["samples", "number of samples"],
    ["cpu", "CPU time"],
    ["wall", "wall time"],
    ["alloc_objects", "blocks allocated"],
    ["alloc_space", "bytes allocated"],
    ["inuse_objects", "blocks in use"],
    ["inuse_space", "bytes in use"],
    ["contentions", "number of waits"],
    ["delay", "time waited"],
    ["threadcreate", "threads started"],
    ["goroutine", "threads"],
]);

/** @param {string} kind */
export function describeKind(kind) {
    const [title, meaning] = KINDS.get(kind) || [kind, "What this profile recorded, by stack."];
    return { title, meaning };
}

/** @param {{name: string}} measure */
export function describeMeasure({ name }) {
    return MEASURES.get(name) || name;
}

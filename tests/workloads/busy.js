// Generated code, garbage collection, a worker thread, timers and a child process.
const { Worker, isMainThread, parentPort } = require("node:worker_threads");
const { execFileSync } = require("node:child_process");

function churn() {
  let total = 0;
  for (let round = 0; round < 30; round++) {
    const rows = Array.from({ length: 30000 }, (_, i) => ({ id: (i * 7919) % 10007 }));
    total += JSON.stringify(rows.sort((a, b) => a.id - b.id)).length;
  }
  return total;
}

if (isMainThread) {
  const own = churn();
  new Worker(__filename).on("message", (theirs) =>
    setTimeout(() => console.log(own + theirs, String(execFileSync("echo", ["child"]))), 10),
  );
} else {
  parentPort.postMessage(churn());
}

// Spends known CPU time in two functions, then allocates and blocks in two more.
function spin(ms) {
  const used = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1000;
  const start = used();
  let total = 0;
  while (used() - start < ms) for (let i = 0; i < 100000; i++) total += Math.sqrt(i);
  return used() - start;
}

function longTask() {
  return spin(400);
}

function shortTask() {
  return spin(200);
}

function makeBuffer() {
  return Buffer.allocUnsafeSlow(64 << 20);
}

function awaitInput() {
  return require("node:fs").readSync(0, Buffer.alloc(1));
}

const truth = { longTask: longTask(), shortTask: shortTask() };
globalThis.kept = makeBuffer();
console.log(JSON.stringify(truth));
awaitInput();

// A peer in the benchmark: proper-lockfile around an append, and for "rehash" also a digest of
// the file's prefix before and after it.
const { createHash } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const lockfile = require("proper-lockfile");

const [kind, , count] = process.argv.slice(2);
const body = fs.readFileSync("body.txt");
const file = fs.openSync("a.txt", "a");
const digest = (size) => createHash("sha256").update(fs.readFileSync("a.txt").subarray(0, size)).digest("hex");
// Its default gives up at once, and its usual retries start at a second.
const retries = { retries: 10000, minTimeout: 1, maxTimeout: 20, randomize: true };

async function main() {
  console.log("ready");
  await once(process.stdin, "data");
  const latencies = [];
  while (latencies.length < Number(count)) {
    const start = performance.now();
    const release = await lockfile.lock("a.txt", { retries });
    const size = kind === "rehash" && fs.fstatSync(file).size;
    const before = size && digest(size);
    fs.writeSync(file, body);
    fs.fdatasyncSync(file);
    if (size && digest(size) !== before) throw new Error("the prefix changed");
    await release();
    latencies.push(performance.now() - start);
  }
  console.log(JSON.stringify(latencies));
}

main();

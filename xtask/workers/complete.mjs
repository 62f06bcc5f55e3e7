// A writer for the matrix: one request in and one reply out, line by line.
import { createInterface } from "node:readline";
import { Host } from "../../crates/ffi/node/tsuiki.js";

const host = await Host.open();
console.log("ready");
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await host.complete(JSON.parse(line))));
}
await host.close();

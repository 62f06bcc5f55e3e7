// libtsuiki with promises. index.d.ts has the documentation.

import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import koffi from "koffi";

/** @import { Host as Declared } from "./index.js" */

/** koffi throws once 256 calls are queued, so further ones wait here. */
const LANES = 64;

function load() {
  const unix = process.platform === "darwin" ? "libtsuiki.dylib" : "libtsuiki.so";
  const name = process.platform === "win32" ? "tsuiki.dll" : unix;
  const bundled = fileURLToPath(new URL(name, import.meta.url));
  try {
    return koffi.load(process.env.TSUIKI_LIBRARY || (existsSync(bundled) ? bundled : name));
  } catch (cause) {
    throw new Error(`cannot load ${name}; set TSUIKI_LIBRARY to its path`, { cause });
  }
}

const library = load();
const free = library.func("void tsuiki_string_free(void *)");
const Json = koffi.out(koffi.pointer(koffi.disposable("str", free)));
const Handle = koffi.out(koffi.pointer("void *"));

/** @type {(name: string, result: string, parameters: any[]) => Function} */
const bind = (name, result, parameters) => promisify(library.func(name, result, parameters).async);
const open = bind("tsuiki_open", "int32_t", ["str", Handle, Json]);
const rebuild = bind("tsuiki_rebuild", "int32_t", ["str", Json]);
const close = bind("tsuiki_close", "void", ["void *"]);

export const version = library.func("const char *tsuiki_version()");

export class TsuikiError extends Error {
  /** @param {{ code: string, message: string, hint: string }} error */
  constructor({ code, message, hint }) {
    super(message);
    this.name = "TsuikiError";
    this.code = code;
    this.hint = hint;
  }
}

/** @implements {Declared} */
export class Host {
  #handle;
  /** The last call of each lane. @type {Promise<unknown>[]} */
  #lanes = [];
  #calls = 0;
  /** @type {Promise<void> | undefined} */
  #closed;

  /** @param {unknown} handle */
  constructor(handle) {
    this.#handle = handle;
  }

  /** @param {string} [home] */
  static async open(home) {
    const [handle, error] = [[null], [""]];
    if (await open(home ?? null, handle, error)) throw new TsuikiError(JSON.parse(error[0]).error);
    return new Host(handle[0]);
  }

  /** @param {string} [home] */
  static async rebuild(home) {
    const reply = [""];
    if (await rebuild(home ?? null, reply)) throw new TsuikiError(JSON.parse(reply[0]).error);
    return JSON.parse(reply[0]);
  }

  addTarget = this.#call("target_add");
  addTask = this.#call("task_add");
  claim = this.#call("task_claim");
  renew = this.#call("task_renew");
  listTasks = this.#call("task_list");
  showTask = this.#call("task_show");
  retry = this.#call("task_retry");
  complete = this.#call("complete");
  flush = this.#call("flush");
  status = this.#call("status");
  log = this.#call("log");
  verify = this.#call("verify");
  restore = this.#call("restore");
  accept = this.#call("accept");
  redact = this.#call("redact");
  backup = this.#call("backup");

  close() {
    return (this.#closed ??= Promise.all(this.#lanes).then(() => close(this.#handle)));
  }

  /** @param {string} name */
  #call(name) {
    const call = bind(`tsuiki_${name}`, "int32_t", ["void *", "void *", "size_t", Json]);
    return async (request = {}) => {
      if (this.#closed) throw new Error("this tsuiki Host is closed");
      const [bytes, reply] = [Buffer.from(JSON.stringify(request)), [""]];
      const lane = this.#calls++ % LANES;
      const start = () => call(this.#handle, bytes, bytes.length, reply);
      const result = Promise.resolve(this.#lanes[lane]).then(start);
      // The handler also keeps `bytes` alive for as long as the library reads them.
      this.#lanes[lane] = result.then(() => bytes.length, () => 0);
      if (await result) throw new TsuikiError(JSON.parse(reply[0]).error);
      return JSON.parse(reply[0]);
    };
  }
}

// Watches the project's modules as they load, and notes what each line asked of the machine.
"use strict";

const path = require("path");
const { fileURLToPath } = require("url");

/** @type {Record<string, string>} */
const SOURCES = {
  // Without a path, a look at a file is taken for a look at the project's own.
  "touches files": "where the project lies",
  "depends on its process": "where the project lies",
  "starts a process": "another program",
  "uses the network": "the network",
  "depends on the machine": "the machine",
  "uses randomness": "chance",
  "reads the clock": "the time of its import",
};
const DEEPEST_STACK = 40;
const LOADER = /^node:internal\/(modules|source_map)|node_modules\/(jest-runtime|vite-node|vite|vitest)\//;
const READS = /^(readFile|createReadStream)/;

class Loading {
  /** @type {Map<string, object>} */
  touches = new Map();
  busy = false;

  /** @param {string} root */
  constructor(root) {
    this.root = root + path.sep;
  }

  /** @param {string} place A path or a file's address. */
  inProject(place) {
    const file = place.startsWith("file:") ? fileURLToPath(place) : place;
    return file.startsWith(this.root) && !file.includes("node_modules") ? file.slice(this.root.length) : undefined;
  }

  /**
   * @param {string} effect
   * @param {string} name Of the function that was called.
   * @param {unknown} subject Its first argument.
   */
  note(effect, name, subject) {
    if (this.busy || !(effect in SOURCES)) return;
    const { stackTraceLimit } = Error;
    [this.busy, Error.stackTraceLimit] = [true, DEEPEST_STACK];
    const place = this.statement();
    [this.busy, Error.stackTraceLimit] = [false, stackTraceLimit];
    const named = subject instanceof URL ? subject.pathname : subject;
    const read = READS.test(name) && typeof named === "string" ? path.resolve(named) : undefined;
    if (!place || read?.includes("node_modules")) return;
    const touch = { ...place, source: SOURCES[effect], file: read && (this.inProject(read) ?? read) };
    this.touches.set(JSON.stringify(touch), touch);
  }

  /** The statement at a module's top level on whose behalf this runs, if it is the project's. */
  statement() {
    const draw = Error.prepareStackTrace;
    Error.prepareStackTrace = (_, frames) => frames.map((frame) => frame.getFileName() ?? "");
    const files = /** @type {string[]} */ (/** @type {unknown} */ (new Error().stack));
    Error.prepareStackTrace = draw;
    const loader = files.findIndex((file) => LOADER.test(file));
    const inner = files.slice(0, loader < 0 ? undefined : loader);
    const depth = inner.map((file) => Boolean(this.inProject(file))).lastIndexOf(true);
    if (depth < 0) return undefined;
    // Only the stack as the project's loader draws it has the lines of the source.
    const line = /:(\d+):\d+\)?$/.exec(String(new Error().stack).split("\n    at ")[depth + 1] ?? "")?.[1];
    return { path: this.inProject(files[depth]), line: Number(line ?? 0) };
  }
}

module.exports = { Loading };

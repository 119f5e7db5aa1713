// Keeps a test framework loaded, and runs it once for each line on standard input.
// The project's own files load anew each time. It answers "spent" when it should not be asked again.
"use strict";

// Taken now, because a test may replace them.
const { mkdirSync, readSync, readdirSync, renameSync, writeFileSync, writeSync } = require("fs");
const { createRequire, register } = require("module");
const { join, resolve } = require("path");
const { Readable } = require("stream");
const { pathToFileURL } = require("url");
const { isModuleNamespaceObject } = require("util").types;
const { getHeapStatistics, stopCoverage, takeCoverage } = require("v8");
const { watch } = require("./watchdog.cjs");
const { parse } = JSON;
const { setImmediate } = globalThis;

const MOST_HEAP_BYTES = 600e6;
const tree = `${process.env.TW_LOOP_TREE}/`;
const runs = new Int32Array(new SharedArrayBuffer(4));
const events = /** @type {import("events").EventEmitter} */ (process);
let isSpent = false;

/**
 * @typedef {{arguments: string[], results: string, coverage: string | null, busySeconds: number | null}} Order
 * @typedef {(order: Order) => Promise<unknown>} Run
 * @typedef {{type: string, data: {name: string, nesting: number, file?: string}}} Event
 */

/** Blocks, so that nothing that a test left behind runs between two orders. */
function readOrder() {
  const chunks = [];
  do {
    const chunk = Buffer.allocUnsafe(1 << 16);
    const size = readSync(0, chunk, 0, chunk.length, null);
    if (size === 0) process.kill(process.pid, "SIGKILL");
    chunks.push(chunk.subarray(0, size));
  } while (chunks[chunks.length - 1].at(-1) !== 10);
  return parse(Buffer.concat(chunks).toString());
}

function forgetProject() {
  for (const [file, loaded] of Object.entries(require.cache)) {
    if (file.startsWith(tree) && !file.includes("/node_modules/")) {
      // An ES module that was loaded by `require` stays as it is for good.
      isSpent ||= isModuleNamespaceObject(loaded?.exports);
      delete require.cache[file];
    }
  }
  Atomics.add(runs, 0, 1);
}

function importAfresh() {
  register("./fresh.mjs", pathToFileURL(__filename), { data: { tree: pathToFileURL(tree).href, runs } });
}

/** @param {string} file */
const load = (file) => import(pathToFileURL(file).href);

/** @type {Record<string, (program: string) => Promise<Run>>} */
const frameworks = {
  async jest(program) {
    process.env.NODE_ENV ??= "test";
    const jest = createRequire(program)("..");
    return (order) => jest.run(order.arguments.filter((word) => word !== "--forceExit"));
  },

  async vitest(program) {
    const { parseCLI, startVitest } = await load(createRequire(program).resolve("vitest/node"));
    return async (order) => {
      const { filter, options } = parseCLI(["vitest", ...order.arguments]);
      await (await startVitest("test", filter, { ...options, run: true }))?.close();
    };
  },

  async mocha(program) {
    const { main } = await load(join(program, "../../lib/cli/cli.js"));
    importAfresh();
    return (order) =>
      new Promise((ended) => {
        process.exit = /** @type {never} */ (ended);
        main(order.arguments);
      });
  },

  async "node:test"() {
    const { default: report } = await load(join(__dirname, "node-reporter.mjs"));
    importAfresh();
    return async (order) => {
      const seen = [];
      for (const file of order.arguments.filter((word) => word.startsWith("./"))) {
        seen.push(...(await eventsOf(resolve(file))));
        forgetProject();
      }
      for await (const text of report(seen)) writeFileSync(order.results, text);
    };
  },
};

/**
 * What `node --test` would report of a file. It runs as one suite, which confines its hooks and marks its end.
 * @param {string} file
 * @returns {Promise<Event[]>}
 */
function eventsOf(file) {
  return new Promise((ended) => {
    /** @type {Event[]} */
    const seen = [];
    /** @param {Event} event */
    const listen = ({ type, data }) => {
      if (data.nesting > 0) {
        seen.push({ type, data: { ...data, nesting: data.nesting - 1 } });
      } else if (data.name === file && (type === "test:pass" || type === "test:fail")) {
        const hasTests = seen.some((it) => it.type === "test:pass" || it.type === "test:fail");
        const isExplained = hasTests && (type === "test:pass" || seen.some((it) => it.type === type));
        events.off("tw-loop:event", listen);
        ended(isExplained ? seen : [...seen, { type, data: { ...data, file } }]);
      }
    };
    events.on("tw-loop:event", listen);
    require("node:test").describe(file, async () => void (await load(file)));
  });
}

/** Timers, servers and children. A run that leaves one behind could disturb the next. */
function handles() {
  return process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP|UDP|Process/.test(kind)).length;
}

/** @param {string} folder */
function moveCoverageTo(folder) {
  const written = String(process.env.NODE_V8_COVERAGE);
  takeCoverage();
  mkdirSync(folder, { recursive: true });
  for (const name of readdirSync(written)) renameSync(join(written, name), join(folder, name));
}

/** Returns what takes away the listeners that are added from now on, as mocha's for uncaught errors. */
function markListeners() {
  const known = new Set(events.eventNames().flatMap((name) => events.listeners(name)));
  return () => {
    for (const name of events.eventNames()) {
      const added = events.listeners(name).filter((it) => !known.has(it));
      added.forEach((it) => events.off(name, /** @type {never} */ (it)));
    }
  };
}

async function serve() {
  Object.defineProperty(process, "stdout", { value: process.stderr });
  Object.defineProperty(process, "stdin", { value: Readable.from([]) });
  const { framework, program } = readOrder();
  const run = await frameworks[framework](program);
  writeSync(1, "ready\n");
  for (;;) {
    /** @type {Order} */
    const order = readOrder();
    const [before, removeListeners] = [handles(), markListeners()];
    process.env.TW_LOOP_RESULTS = order.results;
    if (!order.coverage && process.env.NODE_V8_COVERAGE) {
      stopCoverage();
      delete process.env.NODE_V8_COVERAGE;
    }
    watch(order.busySeconds);
    await run(order);
    await new Promise((next) => setImmediate(next));
    isSpent = watch(null) || isSpent;
    // node:test adds its own once, and needs them from then on.
    if (framework !== "node:test") removeListeners();
    if (order.coverage) moveCoverageTo(order.coverage);
    forgetProject();
    isSpent ||= handles() > before || getHeapStatistics().used_heap_size > MOST_HEAP_BYTES;
    writeSync(1, isSpent ? "spent\n" : "ended\n");
  }
}

serve();

// Runs probes against one module for tw-loop's built-in writer: a line of JSON in, a line out.
"use strict";

const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const readline = require("node:readline");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");

const { describe } = require("./tw-api.cjs");
const { Loading } = require("./tw-loading.cjs");
const { Monitor } = require("./tw-monitor.cjs");
const { MAX_ITEMS, Observer } = require("./tw-observe.cjs");

/** @typedef {{ setup: string[], steps: string[], call: string, watch: string[], frozen: boolean }} Probe */
/** @typedef {{ variant: string | null, probes: Probe[], detail: string, steps: number }} Job */
/** @typedef {{ root: string, path: string, timers: string | null, source: string }} Load */

const STEPS_PER_MILLISECOND = 200;
const LOADING_MILLISECONDS = 30_000;
/** A promise that is not settled after this many turns of the event loop never will be. */
const MAX_TURNS = 50;
// Workers share a worktree, and in the sandbox they all have the same process id.
const WORKER = randomUUID();
const write = process.stdout.write.bind(process.stdout);
const { setImmediate } = globalThis;
const monitor = new Monitor();
const entry = new vm.Script("__tw.task()");
let copies = 0;

/**
 * Loads `source` as if it were the file, by the project's own loader, from a copy beside it.
 * @param {string} file
 * @param {string} source
 * @returns {Promise<any>}
 */
async function loadAs(file, source) {
  const copy = path.join(path.dirname(file), `tw-loop-${WORKER}-${++copies}${path.extname(file)}`);
  const load = createRequire(file);
  fs.writeFileSync(copy, source);
  try {
    return monitor.within(LOADING_MILLISECONDS, entry, () => load(copy));
  } catch (error) {
    if (!/^ERR_REQUIRE_(ESM|ASYNC)/.test(Object(error).code)) throw error;
    return await import(pathToFileURL(copy).href);
  } finally {
    delete load.cache[copy];
    fs.rmSync(copy);
  }
}

/**
 * @param {any} result
 * @param {Record<string, any>} outcome
 * @returns {Promise<{ value: unknown } | undefined>} Nothing if it never settles.
 */
async function settle(result, outcome) {
  if (typeof result?.next === "function" && result[Symbol.iterator]) {
    outcome.settle = "Array.from({0})";
    const value = [];
    for (const item of result) if (value.push(item) > MAX_ITEMS) return undefined;
    return { value };
  }
  if (typeof result === "function") {
    const args = [3, 5, 7].slice(0, result.length);
    outcome.settle = `{0}(${args.join(", ")})`;
    return { value: result(...args) };
  }
  if (typeof result?.then !== "function") return { value: result };
  outcome.settle = "await {0}";
  let done = false;
  const settled = Promise.resolve(result).finally(() => (done = true));
  settled.catch(() => {});
  for (let turn = 0; !done && turn < MAX_TURNS; turn++) await new Promise(setImmediate);
  return done ? { value: await settled } : undefined;
}

/**
 * @param {Probe} probe
 * @param {Job} job
 * @param {Observer} observer
 * @returns {Promise<Record<string, any>>}
 */
async function attempt(probe, job, observer) {
  /** @type {Record<string, any>} */
  const outcome = {};
  /** @type {Record<string, unknown> | undefined} */
  let watched;
  let before = new Set();
  /** @param {Record<string, unknown>} variables */
  const ready = (variables) => {
    watched = variables;
    before = new Set(monitor.unrecorded(() => observer.state(variables)).map((it) => JSON.stringify(it)));
  };
  const body = [...probe.setup, "__tw.record()", ...probe.steps, `__ready({ ${probe.watch} })`, `return ${probe.call}`];
  monitor.begin(job, probe.frozen);
  try {
    monitor.checkNames(body.join(";"));
    const run = new Function("__ready", ...Object.keys(observer.scope), body.join(";\n"));
    const limit = 3000 + job.steps / STEPS_PER_MILLISECOND;
    const settled = await settle(
      monitor.within(limit, entry, () => run(ready, ...Object.values(observer.scope))),
      outcome,
    );
    if (settled) {
      const { value } = settled;
      monitor.unrecorded(() => {
        const changes = observer.state(watched ?? {}).filter((it) => !before.has(JSON.stringify(it)));
        const changed = changes.length > 0;
        const fluent = Object.values(watched ?? {}).includes(value);
        const own = changes.filter((it) => watched?.[it.subject] === value).map((it) => ({ ...it, subject: "" }));
        const shown = changed && value === undefined ? [] : observer.state({ "": value });
        const checks = fluent && changed ? own : [...shown, ...changes];
        Object.assign(outcome, { end: "returned", checks, changed, fluent, class: observer.className(value) });
      });
    } else {
      outcome.end = "stuck";
    }
  } catch (error) {
    if (watched) Object.assign(outcome, monitor.failure(error, observer));
  }
  return { ...outcome, ...monitor.end(observer) };
}

async function main() {
  // The project may print as it likes without disturbing the conversation.
  process.stdout.write = process.stderr.write = () => true;
  process.on("unhandledRejection", () => {}).on("uncaughtException", () => {});
  process.env.TSX_DISABLE_CACHE = "1";
  /** @param {unknown} message */
  const reply = (message) => write(`${JSON.stringify(message)}\n`);
  const lines = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  /** @type {Load} */
  const load = JSON.parse((await lines.next()).value);
  const file = path.join(load.root, load.path);
  /** @param {string} source */
  const observe = async (source) => {
    const { api, scope } = describe(await loadAs(file, source), file, load.timers);
    return { api, observer: new Observer(scope, load) };
  };
  monitor.guard();
  const loading = new Loading(load.root);
  let original;
  try {
    // Loading the real file first gets its dependencies in, however long they take.
    monitor.loading = loading;
    await import(pathToFileURL(file).href).catch(() => {});
    monitor.loading = undefined;
    original = await observe(load.source);
  } catch (error) {
    reply({ error: String(error).split("\n")[0] });
    return;
  }
  monitor.spareStackHook();
  reply({ ...original.api, touches: [...loading.touches.values()] });
  monitor.guards = JSON.parse((await lines.next()).value);
  reply("guarded");
  for await (const line of lines) {
    const outcomes = [];
    for (const job of /** @type {Job[]} */ (JSON.parse(line))) {
      const loaded = job.variant ? await observe(job.variant).catch(() => undefined) : original;
      const results = [];
      for (const probe of job.probes) {
        if (!loaded) break;
        const outcome = await attempt(probe, job, loaded.observer);
        results.push(outcome);
        if (job.variant && ["stuck", "died"].includes(outcome.end)) break;
      }
      outcomes.push(results);
    }
    reply(outcomes);
  }
}

main();

// Runs probes against one module, in a plain process or as a guest of the project's runner.
"use strict";

const { randomUUID } = require("crypto");
const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { setImmediate } = require("timers");
const { format } = require("util");

const { describe } = require("./tw-api.cjs");
const { answer } = require("./tw-guest.cjs");
const { Loading } = require("./tw-loading.cjs");
const { Monitor } = require("./tw-monitor.cjs");
const { MAX_ITEMS, Observer } = require("./tw-observe.cjs");

/** @typedef {{ setup: string[], steps: string[], call: string, watch: string[], frozen: boolean }} Probe */
/** @typedef {{ variant: string | null, probes: Probe[], detail: string, steps: number }} Job */
/** @typedef {{ root: string, path: string, timers: string | null, source: string }} Load */
/** @typedef {(file: string) => Promise<any>} Loader */

const STEPS_PER_MILLISECOND = 200;
const LOADING_MILLISECONDS = 30_000;
/** A promise that is not settled after this many turns of the event loop never will be. */
const MAX_TURNS = 50;
/** Each call that runs out of time costs seconds, so a function that mostly does is passed over for the rest of a message. */
const MAX_DEATHS_AHEAD = 3;
// Workers share a worktree, and in the sandbox they all have the same process id.
const WORKER = randomUUID();
const monitor = new Monitor();
let copies = 0;

/** @type {Loader} */
async function loadPlainly(file) {
  const load = createRequire(file);
  try {
    return monitor.within(LOADING_MILLISECONDS, () => load(file));
  } catch (error) {
    if (!/^ERR_REQUIRE_(ESM|ASYNC)/.test(Object(error).code)) throw error;
    return await import(pathToFileURL(file).href);
  } finally {
    delete load.cache[file];
  }
}

/**
 * Loads `source` as if it were the file, from a copy beside it.
 * @param {string} file
 * @param {string} source
 * @param {Loader} loader
 */
async function loadAs(file, source, loader) {
  const copy = path.join(path.dirname(file), `tw-loop-${WORKER}-${++copies}${path.extname(file)}`);
  // The calls of the monitor have no types.
  fs.writeFileSync(copy, `// @ts-nocheck\n${source.replace(/^#!.*/, "")}`);
  try {
    return await loader(copy);
  } finally {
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
      monitor.within(limit, () => run(ready, ...Object.values(observer.scope))),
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

/** Silences the project, and turns its `process.exit` into an error that gives its last words. */
function muffle() {
  let said = "";
  /** @param {unknown[]} words */
  const hear = (...words) => {
    if (!monitor.active) said = format(...words).trim().split("\n")[0] || said;
    return true;
  };
  Object.assign(console, { log: hear, info: hear, debug: hear, warn: hear, error: hear });
  process.stdout.write = process.stderr.write = (/** @type {unknown} */ text) => hear(String(text));
  process.exit = (code) => {
    throw `it calls process.exit(${code ?? ""})${said && ` after printing "${said}"`}`;
  };
  process.on("unhandledRejection", () => {}).on("uncaughtException", () => {});
}

/**
 * @param {Job[]} jobs
 * @param {(variant: string | null) => Promise<Observer | undefined>} observerOf
 */
async function work(jobs, observerOf) {
  const outcomes = [];
  /** @type {Map<string, number>} */
  const deathsAhead = new Map();
  for (const job of jobs) {
    const observer = await observerOf(job.variant);
    const results = [];
    for (const probe of job.probes) {
      if (!observer) break;
      const called = String(probe.call.match(/\w+(?=\()/g));
      const ahead = deathsAhead.get(called) ?? 0;
      const outcome = ahead < MAX_DEATHS_AHEAD ? await attempt(probe, job, observer) : { end: "invalid" };
      results.push(outcome);
      if (!job.variant && outcome.end !== "invalid") deathsAhead.set(called, ahead + (outcome.end === "died" ? 1 : -1));
      if (job.variant && ["stuck", "died"].includes(outcome.end)) break;
    }
    outcomes.push(results);
  }
  return outcomes;
}

/**
 * Answers a `Load`, then the guards, and then lists of jobs.
 * @param {Loader} [ofRunner]
 * @returns {(message: any) => Promise<any>}
 */
function conversation(ofRunner) {
  /** @type {(message: any) => Promise<unknown>} */
  let next = async (/** @type {Load} */ load) => {
    const file = path.join(load.root, load.path);
    /** @param {string} source */
    const observe = async (source) => {
      const { api, scope } = describe(await loadAs(file, source, ofRunner ?? loadPlainly), file, load.timers);
      return { api, observer: new Observer(scope, load) };
    };
    muffle();
    process.env.TSX_DISABLE_CACHE = "1";
    monitor.guard();
    const loading = new Loading(load.root);
    // Loading the real file first gets its dependencies in, however long they take.
    monitor.loading = loading;
    const firstError = await (ofRunner?.(file) ?? import(pathToFileURL(file).href)).then(() => undefined, String);
    monitor.loading = undefined;
    // A runner may take a module that failed once for loaded, which hides the cause.
    const original = await observe(load.source).catch((error) => (ofRunner && firstError) || String(error));
    if (typeof original === "string") return { error: original.trim().split("\n")[0] };
    monitor.spareStackHook();
    /** @param {string | null} variant */
    const observerOf = async (variant) => (variant ? await observe(variant).catch(() => undefined) : original)?.observer;
    next = async (guards) => {
      monitor.guards = guards;
      next = (jobs) => work(jobs, observerOf);
      return "guarded";
    };
    return { ...original.api, touches: [...loading.touches.values()] };
  };
  return (message) => next(message);
}

/** @param {{ load: Loader }} runner */
async function serve({ load }) {
  const reply = conversation(load);
  for (;;) await answer(reply);
}

module.exports = { conversation, serve };

// Plays one scene in each of the guest's tests, inside the project's runner, and says what happened.
"use strict";

const net = require("net");
const { clearTimeout, setTimeout } = require("timers");

const { answer } = require("../explore/tw-guest.cjs");
const { pageOf } = require("./tw-page.cjs");
const { shapeOf } = require("./tw-shapes.cjs");

/** @typedef {{ imports: [string, import("./tw-syntax.cjs").Origin][], code: string, isFresh: boolean }} Request */
/** @typedef {{ load: (name: string) => Promise<any>, mocks: any, locals: Record<string, unknown> }} Runner */

const LIMIT = 3000;
const ACCIDENTS = /^(Type|Reference|Range|Syntax|URI)Error$/;
const fence = Object(net).twFence;
/** @type {Map<string, string>} */
const unloadable = new Map();
const world = /** @type {any} */ (globalThis);

/** What a scene's code is given as `tw`, to look at its results with. */
class Observer {
  /** @type {Map<unknown, string>} */
  texts = new Map();
  /** @type {Map<unknown, string>} */
  names = new Map();

  /** @param {Runner} runner */
  constructor({ mocks }) {
    this.mocks = mocks;
  }

  /**
   * Results that are one of these, or a part of one, are written by its name, as long as it has not changed.
   * @param {Record<string, any>} variables
   */
  know(variables) {
    const parts = Object.entries(variables).flatMap(([name, it]) =>
      Array.isArray(it) ? [] : Object.entries(it ?? {}).map(([key, part]) => [`${name}.${key}`, part]),
    );
    for (const [name, it] of [...parts, ...Object.entries(variables)]) {
      if (Object(it) !== it || !/^[\w.]+$/.test(name) || (Array.isArray(it) && it.length === 0)) continue;
      this.names.set(it, name);
      this.texts.set(it, JSON.stringify(shapeOf(it)));
    }
  }

  /** @param {unknown} value */
  shape(value) {
    const unchanged = [...this.names].filter(([it]) => this.texts.get(it) === JSON.stringify(shapeOf(it)));
    return shapeOf(value, new Map(unchanged));
  }

  /**
   * The fields that were set on the variables since they became known.
   * @param {Record<string, any>} variables
   */
  changes(variables) {
    return Object.entries(variables).flatMap(([name, it]) => {
      const [before, after] = [JSON.parse(this.texts.get(it) ?? "{}").fields, Object(shapeOf(it)).fields];
      const keys = Object.keys((before && after) ?? {}).filter(
        (key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]),
      );
      return keys.map((key) => ({ name, key, value: this.shape(it[key]) }));
    });
  }

  /**
   * @param {Record<string, any>} stubs
   * @param {Record<string, unknown[]>} [earlier] A stub that only the set-up has called is left out.
   */
  calls(stubs, earlier = {}) {
    /** @param {any} stub */
    const of = (stub) =>
      stub.mock.calls.map((/** @type {any} */ it) => Array.from(it.arguments ?? it, (given) => this.shape(given)));
    const all = Object.entries(stubs).map(([name, stub]) => [name, of(stub)]);
    return Object.fromEntries(
      all.filter(([name, calls]) => !(calls.length > 0 && calls.length === earlier[name]?.length)),
    );
  }

  /** @param {() => any} call */
  async outcome(call) {
    let isAsync = false;
    try {
      const result = call();
      isAsync = typeof result?.then === "function";
      return { isAsync, result: this.shape(await result) };
    } catch (error) {
      // What a library refuses is a made-up input, and nothing that the code means to do.
      const origin = String(Object(error).stack)
        .split("\n")
        .find((it) => /^\s+at (?!new )/.test(it));
      if (!origin || origin.includes("node_modules") || ACCIDENTS.test(Object(error).name)) throw error;
      return { isAsync, error: { type: Object(error).constructor.name, message: String(Object(error).message) } };
    }
  }

  /**
   * Looks without that counting as something that the test ran.
   * @param {() => any} call
   */
  async aside(call) {
    const marks = { ...world.twMarks };
    const seen = await this.outcome(call).catch(() => ({}));
    world.twMarks = marks;
    return seen;
  }

  /** A value that a scene may not have. @param {() => unknown} read */
  peek(read) {
    try {
      return read() === undefined ? undefined : this.shape(read());
    } catch {
      return undefined;
    }
  }

  /** @param {any} library Testing Library. */
  page(library) {
    return pageOf(library);
  }

  /** How far a fake clock must move for the next timer to run. Nothing under the real one. */
  nextTimer() {
    const isFake = world.setTimeout.clock || world.setTimeout._isMockFunction;
    if (!isFake || this.mocks.getTimerCount() === 0) return undefined;
    const start = Date.now();
    this.mocks.advanceTimersToNextTimer();
    return Date.now() - start;
  }
}

/** @type {(runner: Runner, request: Request) => Promise<Record<string, unknown>>} */
async function scopeOf({ load, mocks, locals }, { imports, isFresh }) {
  if (isFresh && mocks) mocks.resetModules();
  else if (isFresh)
    for (const file of Object.keys(require.cache))
      if (!file.includes("node_modules") && !file.startsWith(__dirname)) delete require.cache[file];
  /** @type {Record<string, unknown>} */
  const scope = { ...locals, ...(mocks && { jest: mocks, vi: mocks }) };
  for (const [name, { from, member, isType }] of imports) {
    if (isType || name in scope) continue;
    // A runner may take a module that failed once for loaded, which hides the cause.
    if (unloadable.has(from)) throw unloadable.get(from);
    const loaded = await load(from).catch((error) => {
      throw unloadable.set(from, `its module cannot be loaded: ${String(error).trim().split("\n")[0]}`).get(from);
    });
    scope[name] =
      member === "*"
        ? loaded
        : member === "default"
          ? (loaded.default ?? loaded)
          : (loaded[member] ?? loaded.default?.[member]);
  }
  return scope;
}

/** @type {(runner: Runner, request: Request) => Promise<object>} */
async function play(runner, request) {
  const scope = await scopeOf(runner, request);
  const scene = new Function("tw", ...Object.keys(scope), `return (async () => {\n${request.code}\n})();`);
  let timer;
  const late = new Promise((_, reject) => (timer = setTimeout(() => reject("it never finishes"), LIMIT)));
  world.twMarks = {};
  fence.close();
  try {
    return { seen: await Promise.race([scene(new Observer(runner), ...Object.values(scope)), late]) };
  } finally {
    clearTimeout(timer);
  }
}

/** @param {Runner} runner */
function serve(runner) {
  for (const name of ["log", "info", "debug", "warn", "error"]) world.console[name] = () => {};
  return answer(async (/** @type {Request | null} */ request) => {
    /** @param {unknown} error */
    const failed = (error) => ({
      fault: typeof error === "string" ? error : `it fails with ${String(error).trim().split("\n")[0]}`,
    });
    const played = request && (await play(runner, request).catch(failed));
    const effect = await fence.open();
    return { ...played, ...(effect && { fault: `it ${effect}` }), marks: Object.keys(world.twMarks ?? {}).map(Number) };
  });
}

module.exports = { serve };

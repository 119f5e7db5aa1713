// Watches a probe run: its lines and operands, its steps, and whatever it tries to touch.
// The instrumented module calls it as `__tw`.
"use strict";

const { Buffer } = require("buffer");
const { syncBuiltinESMExports } = require("module");
const { setImmediate } = require("timers");
const vm = require("vm");

/** @typedef {import("./tw-observe.cjs").Observer} Observer */

const FROZEN_AT = Date.parse("2024-03-15T10:30:00Z");
const NETWORK = "uses the network";
/** @type {[any, RegExp, string][]} */
const EFFECTS = [
  [require("fs"), /^[a-z]/, "touches files"],
  [require("fs").promises, /^[a-z]/, "touches files"],
  [require("child_process"), /^[a-z]/, "starts a process"],
  [require("net").Socket.prototype, /^connect$/, NETWORK],
  [require("net").Server.prototype, /^listen$/, NETWORK],
  [require("dgram"), /^createSocket$/, NETWORK],
  [require("dns"), /^(lookup|resolve)/, NETWORK],
  [require("os"), /^[a-z]/, "depends on the machine"],
  [require("crypto"), /^(random|generate)/, "uses randomness"],
  [Object.getPrototypeOf(require("crypto").webcrypto), /^(getRandomValues|randomUUID)$/, "uses randomness"],
  [Math, /^random$/, "uses randomness"],
  [globalThis, /^fetch$/, NETWORK],
  [globalThis, /^setInterval$/, "waits"],
  [process, /^(exit|kill|abort|chdir|cwd)$/, "depends on its process"],
  [process, /^(hrtime|uptime)$/, "reads the clock"],
  [Object.getPrototypeOf(performance), /^now$/, "reads the clock"],
];
/** @type {Record<string, string>} */
const REVERSED = { holds: "in", accepts: "matches" };
const BYSTANDERS = /node:internal\/(modules|source_map)|node_modules\/jest-(runtime|resolve)\//;
/** The engine quotes the code that failed, with the calls that were put into it. */
const OWN_CODE = /\S*__tw\S*[)\]]/;
const ACCIDENTS = ["TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError"];
/** Ends a probe. A handler may catch it, but the next line throws it again. */
const STOP = Object.freeze(new Error("stopped by tw-loop"));
const ENTRY = new vm.Script("task()");
const TIMED = vm.createContext({});

class Monitor {
  active = false;
  records = false;
  frozen = false;
  detail = "result";
  limit = Infinity;
  steps = 0;
  lastLine = 0;
  /** @type {Record<string, unknown>} */
  found = {};
  /** @type {Map<string, number[]>} */
  arcs = new Map();
  /** @type {Map<number, unknown>} */
  firsts = new Map();
  /** @type {Map<number, [string, any, any][]>} */
  pairs = new Map();
  /** @type {Map<unknown, number>} */
  thrownAt = new Map();
  /** @type {import("./tw-loading.cjs").Loading | undefined} */
  loading;
  /** @type {{ lines: Record<number, string>, names: Record<string, string> }} */
  guards = { lines: {}, names: {} };

  guard() {
    Object.assign(globalThis, { __tw: this });
    const touch = this.touch.bind(this);
    for (const [holder, names, effect] of EFFECTS) {
      for (const name of Object.getOwnPropertyNames(holder).filter((it) => names.test(it))) {
        const { value, writable } = Object.getOwnPropertyDescriptor(holder, name) ?? {};
        if (typeof value !== "function" || !writable) continue;
        holder[name] = new Proxy(value, {
          apply: (...call) => (this.loading?.note(effect, name, call[2][0]), touch(effect), Reflect.apply(...call)),
        });
      }
    }
    const { now } = Date;
    Date.now = () => {
      this.loading?.note("reads the clock", "now", undefined);
      return this.active && this.frozen ? FROZEN_AT : ((this.found.reads_clock ||= this.active), now());
    };
    globalThis.Date = new Proxy(Date, {
      construct: (type, args, target) => Reflect.construct(type, args.length > 0 ? args : [Date.now()], target),
    });
    globalThis.setTimeout = new Proxy(setTimeout, {
      apply: (wait, self, args) => {
        if (!this.active) return Reflect.apply(wait, self, args);
        if (args[1] > 5 || this.frozen) touch("waits");
        return setImmediate(args[0], ...args.slice(2));
      },
    });
    syncBuiltinESMExports?.();
  }

  /** @param {string} effect */
  touch(effect) {
    if (!this.active) return;
    if (!BYSTANDERS.test(this.unwatched(() => new Error().stack ?? ""))) this.stop({ end: "effect", effect });
  }

  /** A loader's hook for source maps touches files and the process whenever a stack is drawn. */
  spareStackHook() {
    const draw = Error.prepareStackTrace;
    if (draw) Error.prepareStackTrace = (error, frames) => this.unwatched(() => draw(error, frames));
  }

  /**
   * @template T
   * @param {() => T} task
   */
  unwatched(task) {
    const { active } = this;
    this.active = false;
    try {
      return task();
    } finally {
      this.active = active;
    }
  }

  /** @param {Record<string, string>} found */
  stop(found) {
    this.found = { ...found, ...this.found };
    this.limit = 0;
    throw STOP;
  }

  /**
   * The time limit is for native code, such as a regular expression, which takes no steps.
   * @param {number} milliseconds
   * @param {() => unknown} task
   */
  within(milliseconds, task) {
    TIMED.task = task;
    return ENTRY.runInContext(TIMED, { timeout: Math.ceil(milliseconds) });
  }

  /**
   * @param {{ steps: number, detail: string }} job
   * @param {boolean} frozen
   */
  begin({ steps, detail }, frozen) {
    Object.assign(this, {
      active: true,
      records: false,
      limit: steps,
      steps: 0,
      lastLine: 0,
      found: {},
      detail,
      frozen,
    });
    for (const map of [this.arcs, this.firsts, this.pairs, this.thrownAt]) map.clear();
  }

  /** @param {string} source */
  checkNames(source) {
    for (const [name, effect] of Object.entries(this.guards.names))
      if (source.split(/[^\w$]+/).includes(name)) this.stop({ end: "effect", effect });
  }

  record() {
    this.records = this.detail !== "result";
  }

  /**
   * @template T
   * @param {() => T} task
   */
  unrecorded(task) {
    const { records, lastLine } = this;
    this.records = false;
    const result = task();
    Object.assign(this, { records, lastLine });
    return result;
  }

  /** @param {number} line */
  line(line, from = 0, to = line) {
    if (this.active && ++this.steps > this.limit) this.stop({ end: "stuck" });
    if (this.active && line in this.guards.lines) this.stop({ end: "effect", effect: this.guards.lines[line] });
    this.lastLine = line;
    if (this.records) this.arcs.set(`${from} ${to}`, [from, to]);
  }

  /**
   * @param {number} line
   * @param {number} site
   * @param {unknown} value
   */
  branch(line, site, value) {
    this.line(line, line, -2 * site - (value ? 2 : 1));
    return value;
  }

  /**
   * @param {number} site
   * @param {unknown} value
   */
  first(site, value) {
    if (this.records) this.firsts.set(site, value);
    return value;
  }

  /**
   * @param {number} site
   * @param {number} firstSite
   * @param {string} relation
   * @param {unknown} value
   */
  second(site, firstSite, relation, value) {
    this.pair(site, relation, this.firsts.get(firstSite), value);
    return value;
  }

  /**
   * @param {number} site
   * @param {string} relation
   * @param {any} known The other operand, where the source spells it out.
   * @param {any} value
   */
  against(site, relation, known, value) {
    if (relation === "is" || value?.constructor === Object) this.pair(site, relation, value, known);
    return value;
  }

  /** @type {(site: number, relation: string, left: any, right: any) => void} */
  pair(site, relation, left, right) {
    const pairs = this.pairs.get(site) ?? [];
    if (this.records && pairs.length < 6) this.pairs.set(site, [...pairs, [relation, left, right]]);
  }

  /**
   * @param {number} line
   * @param {unknown} error
   */
  throws(line, error) {
    this.thrownAt.set(error, line);
    return error;
  }

  recovers() {
    this.found.recovered = true;
  }

  /**
   * @param {any} error
   * @param {Observer} observer
   */
  failure(error, observer) {
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return { end: "died" };
    if (!(error instanceof Error) || /call stack size/.test(error.message))
      return { end: error instanceof Error ? "stuck" : "invalid" };
    const types = [];
    for (let it = Object.getPrototypeOf(error); it !== Object.prototype; it = Object.getPrototypeOf(it))
      types.push(it.constructor);
    const named = types.find((type) => (observer.scope[type.name] ?? Object(globalThis)[type.name]) === type);
    const origin = error.stack?.split("\n    at ")[1] ?? "";
    // The project, or a function that the probe passed to it.
    const ownClass =
      (origin.includes(observer.root) || origin.includes("eval at")) &&
      !origin.includes("node_modules") &&
      !ACCIDENTS.includes(types[0].name);
    const described = {
      class: named.name,
      // A class that no test can name is checked as the nearest that one can.
      lineage: [named.name, ...types.map((type) => type.name)],
      message: Buffer.from(String(error.message).replace(OWN_CODE, "…").slice(0, 300)).toString(),
      deliberate: this.thrownAt.has(error) || ownClass,
      in_argument: origin.includes("eval at"),
      line: this.thrownAt.get(error) ?? this.lastLine,
    };
    return { end: "raised", error: described };
  }

  /** @param {Observer} observer */
  end(observer) {
    this.active = this.records = false;
    const pairs = [...this.pairs].flatMap(([site, list]) => list.map((pair) => ({ site, pair })));
    const marks = new Set(pairs.map(({ site, pair }) => 8 * site + nearness(pair[1], pair[2])));
    const comparisons = this.detail === "operands" ? pairs.flatMap(({ pair }) => comparison(observer, ...pair)) : [];
    const arcs = [...this.arcs.values()].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    return { ...this.found, steps: this.steps, arcs, marks: [...marks].sort((a, b) => a - b), comparisons };
  }
}

/** @type {(observer: Observer, relation: string, first: any, second: any) => object[]} */
function comparison(observer, relation, first, second) {
  if (relation === "holds" && second instanceof RegExp) return comparison(observer, "matches", first, second);
  const [left, right] = relation in REVERSED ? [second, first] : [first, second];
  /** @param {any} value */
  const operand = (value) => {
    if (value instanceof RegExp) return JSON.stringify(value.source.replaceAll("\\/", "/"));
    if (value instanceof Set || value instanceof Map) return observer.literal([...value.keys()].slice(0, 20));
    return (
      observer.literal(value) ??
      (value?.constructor === Object ? observer.literal(Object.keys(value).slice(0, 20)) : undefined)
    );
  };
  const operands =
    relation === "is" ? { left: operand(left) ?? "", right } : { left: operand(left), right: operand(right) };
  return operands.left === undefined || operands.right === undefined
    ? []
    : [{ relation: REVERSED[relation] ?? relation, ...operands }];
}

/**
 * A small number that changes when two operands meet, or pass each other.
 * @param {any} left
 * @param {any} right
 */
function nearness(left, right) {
  if (left === right) return 0;
  if (typeof left === "number" && typeof right === "number")
    return 1 + Number(left > right) + 2 * Number(Math.abs(left - right) === 1);
  return left?.constructor === Object && typeof right === "string" && right in left ? 6 : 5;
}

module.exports = { Monitor };

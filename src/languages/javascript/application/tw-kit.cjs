// How a test says things under the project's runner: checks, stubs, the clock and variables.
"use strict";

const { DATE } = require("./tw-samples.cjs");
const { objectText } = require("./tw-script.cjs");
const { leaves, spell } = require("./tw-shapes.cjs");
const { importsOf, parse } = require("./tw-syntax.cjs");
const { listed } = require("./tw-wording.cjs");

/** @typedef {import("./tw-shapes.cjs").Shape} Shape */

/** @type {Record<string, { same: string, deep: string, throws: string, rejects?: string }>} `$1` is the actual value. */
const LIBRARIES = {
  Matchers: {
    same: "expect($1).toBe($2);",
    deep: "expect($1).toEqual($2);",
    throws: "expect(() => $1).toThrow($2);",
    rejects: "await expect($1).rejects.toThrow($2);",
  },
  Chains: {
    same: "expect($1).to.equal($2);",
    deep: "expect($1).to.deep.equal($2);",
    throws: "expect(() => $1).to.throw($2);",
  },
  Library: {
    same: "assert.strictEqual($1, $2);",
    deep: "assert.deepEqual($1, $2);",
    throws: "assert.throws(() => $1, $2);",
  },
  Native: {
    same: "assert.strictEqual($1, $2);",
    deep: "assert.deepStrictEqual($1, $2);",
    throws: "assert.throws(() => $1, $2);",
    rejects: "await assert.rejects($1, $2);",
  },
  Context: {
    same: "t.is($1, $2);",
    deep: "t.deepEqual($1, $2);",
    throws: "t.throws(() => $1, $2);",
    rejects: "await t.throwsAsync($1, $2);",
  },
};
/** @type {Record<string, [string, string]>} With Jest's and Vitest's `fn`, and with Node's. */
const STUBS = {
  none: [".fn()", ".fn()"],
  return: [".fn().mockReturnValue($1)", ".fn(() => ($1))"],
  resolve: [".fn().mockResolvedValue($1)", ".fn(async () => ($1))"],
  reject: [".fn().mockRejectedValue($1)", ".fn(() => Promise.reject($1))"],
  throw: [".fn(() => { throw $1; })", ".fn(() => { throw $1; })"],
  this: [".fn().mockReturnThis()", ".fn(function () { return this; })"],
};
const MAX_LEAVES = 6;
const MAX_SPELT = 700;

/** @type {(form: string, ...parts: string[]) => string} */
const fill = (form, ...parts) => form.replace(/\$(\d)/g, (_, at) => parts[at - 1]);

class Kit {
  /** @type {Set<string>} The stores of Zustand that tests must put back. */
  stores = new Set();

  /** @param {import("./tw-home.cjs").Home} home */
  constructor(home) {
    const { order } = home.project;
    const { framework } = order.host;
    this.home = home;
    this.checks = order.checks;
    this.forms = LIBRARIES[order.checks];
    this.hasMatchers = order.checks === "Matchers";
    this.mocks = { jest: "jest", vitest: "vi" }[framework] ?? "mock";
    this.hasSpies = this.hasMatchers && this.mocks !== "mock";
    this.hasClock = framework === "vitest" || (framework === "jest" && home.project.version("jest") >= 27);
    this.hasVariables = framework === "vitest" || framework === "jest";
    const known = home.exists || home.seat ? home.own : importsOf(parse(order.header));
    for (const [name, origin] of importsOf(parse(order.header)))
      if (/^(assert|expect|test)$/.test(name) && !/vitest|jest/.test(origin.from)) home.provide(name, origin);
    if (order.checks === "Native" && !known.has("assert")) home.providePackage("assert", "node:assert");
    const runner = [...known.values()].find((it) => /^(vitest|@jest\/globals|node:test)$/.test(it.from))?.from;
    const names = [
      "describe",
      "it",
      "test",
      "beforeEach",
      "afterEach",
      ...(this.hasMatchers ? ["expect", this.mocks] : []),
    ];
    for (const name of runner ? names : []) home.provide(name, { from: String(runner), member: name });
    if (!this.hasMatchers) home.provide("mock", { from: "node:test", member: "mock" });
  }

  /**
   * What some tests need around them: the title of the suite for it, what that keeps, and what it runs before and after each.
   * @param {Set<string>} needs
   */
  surroundings(needs) {
    const { mocks } = this;
    const resets = [...this.stores].map((it) => `${it}.setState(${it}.getInitialState(), true);`);
    const realTimers = `${mocks}.useRealTimers();`;
    /** @type {Record<string, { title: string, kept?: string, before?: string, after: string }>} */
    const known = {
      clock: {
        title: "a fake clock",
        before: `${mocks}.useFakeTimers().setSystemTime(new Date("${DATE}"));`,
        after: realTimers,
      },
      timers: { title: "fake timers", before: `${mocks}.useFakeTimers();`, after: realTimers },
      spies: { title: "stubbed services", after: `${mocks}.restoreAllMocks();` },
      variables: {
        title: "environment variables",
        ...(mocks === "vi"
          ? { after: "vi.unstubAllEnvs();" }
          : { kept: "const originalEnv = process.env;", after: "process.env = originalEnv;" }),
      },
      stores: { title: "a fresh store", after: `cleanup(); ${resets.join(" ")}` },
      storage: { title: "empty storage", after: "localStorage.clear(); sessionStorage.clear();" },
    };
    const own = Object.entries(known).flatMap(([name, it]) => (needs.has(name) ? [it] : []));
    /** @param {"kept" | "before" | "after"} part */
    const code = (part) => own.flatMap((it) => it[part] ?? []).join(" ");
    const title = `with ${listed(own.map((it) => it.title))}`;
    return { title, kept: code("kept"), before: code("before"), after: code("after") };
  }

  /** @type {(name: string, value: string) => string} */
  setVariable(name, value) {
    return this.mocks === "vi"
      ? `vi.stubEnv("${name}", ${value});`
      : `process.env = { ...process.env, ${name}: ${value} };`;
  }

  /** Has a method do what `stub` does. @type {(holder: string, method: string, stub: string) => string} */
  spy(holder, method, stub) {
    const behaviour = stub
      .slice(`${this.mocks}.fn`.length)
      .replace(/^\(\)$/, "().mockResolvedValue(undefined)")
      .replace(/^\(\)/, "")
      .replace(/^\(/, ".mockImplementation(");
    // A stand-in has only what the code uses of it.
    const cast =
      this.home.isTyped && /^\.mock(Resolved|Return)Value\((?!new Error|\)|true|false|")/.test(behaviour)
        ? behaviour.replace(/\)$/, " as never)")
        : behaviour;
    return `${this.mocks}.spyOn(${holder}, "${method}")${cast};`;
  }

  stub(kind = "none", value = "undefined") {
    return this.mocks + fill(STUBS[kind][Number(!this.hasMatchers)], value).replace(/=> \(([\w.]+)\)\)$/, "=> $1)");
  }

  /**
   * @param {string} actual
   * @param {Shape} shape
   * @returns {string[]} None if nothing of it is steady.
   */
  equal(actual, shape) {
    if (typeof shape === "string") {
      const matcher = this.hasMatchers && { null: "toBeNull", undefined: "toBeUndefined" }[shape];
      const isFraction = this.hasMatchers && /^-?\d+\.\d{7,}$/.test(shape);
      if (isFraction) return [`expect(${actual}).toBeCloseTo(${Number(Number(shape).toFixed(4))});`];
      // A name stands for the very object, and not for its like.
      const isIdentical = !shape.startsWith("new ");
      return [
        matcher
          ? `expect(${actual}).${matcher}();`
          : fill(isIdentical ? this.forms.same : this.forms.deep, actual, shape),
      ];
    }
    const [text, steady] = [spell(shape), leaves(shape, actual)];
    if (steady.length === 0) return [];
    const isWhole = this.hasMatchers || !/"(any|isInstance|isPart)"/.test(JSON.stringify(shape));
    if (isWhole && text.length <= MAX_SPELT) return [fill(this.forms.deep, actual, text)];
    return steady.slice(0, MAX_LEAVES).flatMap(([place, value]) => this.equal(place, value));
  }

  /** A check of a field that the variable's type may lack. @type {(variable: string, key: string, shape: Shape) => string[]} */
  has(variable, key, shape) {
    if (!this.hasMatchers || !this.home.isTyped) return this.equal(`${variable}.${key}`, shape);
    return leaves(shape, key).length > 0 ? [`expect(${variable}).toHaveProperty("${key}", ${spell(shape)});`] : [];
  }

  /**
   * @param {string} call
   * @param {boolean} isAsync
   * @param {{ type?: string, message?: string }} error One of the two, or both.
   */
  throws(call, isAsync, { type, message }) {
    const text = message && JSON.stringify(message);
    const form = isAsync ? this.forms.rejects : this.forms.throws;
    // Chai checks no rejections without a plugin.
    if (!form)
      return [
        `const error = await ${call}.catch((thrown) => thrown);`,
        ...(type ? this.equal(`error instanceof ${type}`, "true") : []),
        ...(text ? this.equal("error.message", text) : []),
      ];
    const options = objectText([
      ["instanceOf", type],
      ["message", text],
    ]);
    const ways = { Context: [options], Native: [type, text && `{ message: ${text} }`] }[this.checks] ?? [type, text];
    const expected = ways.flatMap((it) => it || []);
    if (expected.length === 1) return [fill(form, call, expected[0])];
    const checks = expected.map((it) => fill(form.replace("() => ", ""), "attempt", it));
    return [`const attempt = ${isAsync ? "" : "() => "}${call};`, "", ...checks];
  }

  /** @type {(stub: string, calls: Shape[][], from?: number) => string[]} Calls before `from` are only counted. */
  called(stub, calls, from = 0) {
    const distinct = [...new Map(calls.slice(from).map((it) => [JSON.stringify(it), it])).values()].slice(0, 2);
    const telling = distinct.filter(
      (it) => leaves({ items: it }, "").length > 0 && it.length > 0 && spell({ items: it }).length <= MAX_SPELT,
    );
    if (!this.hasMatchers) {
      const checks = telling.flatMap((items) =>
        this.equal(`${stub}.mock.calls[${calls.indexOf(items)}].arguments`, { items }),
      );
      return checks.length > 0 ? checks : this.equal(`${stub}.mock.callCount()`, String(calls.length));
    }
    if (calls.length === 0) return [`expect(${stub}).not.toHaveBeenCalled();`];
    if (calls.length === 1 && calls[0].length === 0 && stub === "next") return ["expect(next).toHaveBeenCalledWith();"];
    if (telling.length === 0) return [`expect(${stub}).toHaveBeenCalledTimes(${calls.length});`];
    return telling.map((it) => `expect(${stub}).toHaveBeenCalledWith(${it.map(spell).join(", ")});`);
  }
}

module.exports = { Kit };

// Spies on the services, models and clients that a function imports: to make one fail, or to keep all from a server.
"use strict";

const { importsOf } = require("./tw-home.cjs");
const { fixed, oneOf } = require("./tw-script.cjs");
const { FAILURE } = require("./tw-stand-ins.cjs");
const { all, ts } = require("./tw-syntax.cjs");
const { Use } = require("./tw-uses.cjs");
const { Unknowable } = require("./tw-values.cjs");

/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */

/** @type {[RegExp, string][]} For each package whose object is called to start a query, the method that every query passes. */
const GATEWAYS = [[/["']knex["']/, "client.query"]];
const FETCH = "globalThis.fetch";
const DIALOG = /^(?:window\.)?(alert|confirm)$/;

/** Whether a result is waited for, perhaps at the end of a chain of calls. @param {Use | undefined} result @returns {boolean} */
const endsInWait = (result) =>
  Boolean(result && (result.isAwaited || [...result.fields.values()].some((it) => endsInWait(it.result))));

class Spies {
  /** @type {Map<string, Use>} By the callee, as in `User.findById`. */
  calls = new Map();
  /** @type {Set<string>} The gateways of the queries whose failure is handled. */
  gateways = new Set();
  /** It sends queries to the suite's own database. */
  queries = false;
  /** @type {Set<string>} Those of the browser, which a test's document lacks. */
  dialogs = new Set();

  /**
   * @param {import("./tw-values.cjs").Values} values
   * @param {import("typescript").Node} code
   */
  constructor(values, code) {
    const { kit, home, project, follower } = values;
    const file = code.getSourceFile();
    this.values = values;
    for (const { expression } of kit.hasSpies ? all(code, ts.isCallExpression) : []) {
      const text = expression.getText().replace(/\s/g, "");
      const [, holder = "", members] = /^(\w+)((?:\.\w+){0,2})$/.exec(text) ?? [];
      const from = importsOf(file).get(holder)?.from;
      if (DIALOG.test(text) && !from) this.dialogs.add(text.replace(DIALOG, "window.$1"));
      const callee = text === "fetch" && !from ? FETCH : text;
      if (callee !== FETCH && (!from || /^log(ger)?$/i.test(holder))) continue;
      const use = this.calls.get(callee) ?? new Use();
      follower.follow(expression, use, 0);
      const own = from && project.resolve(from, file.fileName);
      // A package is a collaborator only where it is waited for.
      if (!(own || endsInWait(use.result)) || (from && !home.borrow(holder, file))) continue;
      if (members || callee === FETCH) {
        this.calls.set(callee, use);
      } else if (own) {
        const [, gateway] = GATEWAYS.find(([loads]) => loads.test(project.text(own))) ?? [];
        if (gateway) this.queries = true;
        if (gateway && use.result?.isGuarded) this.gateways.add(`${holder}.${gateway}`);
      }
    }
    /** @type {import("./tw-script.cjs").Slot} Usually none, or else one call that ends in a way which the code minds. */
    this.mishaps = [{ value: fixed(undefined) }, ...this.failing()];
  }

  /**
   * @param {string} callee
   * @param {Value} stub
   * @returns {Value}
   */
  spy(callee, stub) {
    return (script) => {
      if (script.unused.has(callee)) return undefined;
      const dot = callee.lastIndexOf(".");
      script.lines.push(this.values.kit.spy(callee.slice(0, dot), callee.slice(dot + 1), String(stub(script))));
      script.surroundings.add("spies");
      return callee;
    };
  }

  /** @returns {import("./tw-script.cjs").Option[]} */
  failing() {
    /** @type {(callee: string, kind: string, value: string, says: string) => import("./tw-script.cjs").Option} */
    const option = (callee, kind, value, says) => ({
      value: this.spy(callee, fixed(this.values.kit.stub(kind, value))),
      says,
    });
    const calls = [...this.calls].sort(([, a], [, b]) => Number(endsInWait(b.result)) - Number(endsInWait(a.result)));
    const ofCalls = calls.flatMap(([callee, { result = new Use() }]) => {
      const [gives, raises] = result.isAwaited ? ["resolve", "reject"] : ["return", "throw"];
      const kind = result.classes.has("Error") ? gives : result.isGuarded && raises;
      // A word that the result is compared with, such as "NOT_FOUND".
      const codes = [...result.edges].filter((it) => typeof it === "string").map((it) => JSON.stringify(it));
      return [
        ...(kind ? [option(callee, kind, FAILURE, `${labelOf(callee)} fails`)] : []),
        ...codes.map((it) => option(callee, gives, it, `${labelOf(callee)} returns ${it}`)),
      ];
    });
    return [...[...this.gateways].map((it) => option(it, "reject", FAILURE, "the query fails")), ...ofCalls];
  }

  failures() {
    return [oneOf(this.mishaps)];
  }

  /** The user agrees, or else declines. */
  answers() {
    const { kit } = this.values;
    const declined = { value: fixed(kit.stub("return", "false")), says: "the user declines" };
    const confirmation = oneOf([{ value: fixed(kit.stub("return", "true")) }, declined]);
    return [...this.dialogs].map((it) =>
      this.spy(it, it === "window.confirm" ? confirmation : fixed(kit.stub("return", ""))),
    );
  }

  waited() {
    return [...this.calls].filter(([, use]) => endsInWait(use.result));
  }

  /** One for each call that is waited for. None if a result cannot be made up. */
  standIns() {
    try {
      return this.waited().map(([callee, use]) => {
        const [holder, name] = callee.split(".").slice(-2);
        const want = { type: undefined, use, name, label: labelOf(callee), holder, isLoose: true, depth: 1 };
        return this.spy(callee, this.values.standIns.method(want, use));
      });
    } catch (error) {
      if (error instanceof Unknowable) return [];
      throw error;
    }
  }
}

/** @param {string} callee */
const labelOf = (callee) => (callee === FETCH ? "fetch" : callee);

/** The spies of a function that a test calls or renders. Its collaborators are real, unless they are out of reach. */
class Doubles {
  hasStandIns = false;

  /** @param {Spies} spies */
  constructor(spies) {
    this.spies = spies;
    this.values = spies.failures();
    this.answers = spies.answers();
  }

  /** @param {Script} script */
  write(script) {
    const spied = this.values.flatMap((it) => it(script) ?? []);
    script.stubs.push(...(this.hasStandIns ? spied : []), ...this.answers.flatMap((it) => it(script) ?? []));
  }

  /**
   * @param {import("./tw-theatre.cjs").Theatre} theatre
   * @param {import("./tw-search.cjs").Subject["probe"]} probe
   */
  async prepare(theatre, probe) {
    const { mishaps } = this.spies;
    const standIns = this.spies.standIns();
    if (standIns.length === 0) return;
    const real = await theatre.play({ probe });
    // Code that catches the failure of a real service takes the same way as when a spy fails.
    const failed =
      !real.fault && mishaps[1] && (await theatre.play({ probe }, { choices: new Map([[mishaps, 1]]), steps: [] }));
    if (real.fault || (failed && real.marks.length > 0 && String(failed.marks) === String(real.marks)))
      [this.values, this.hasStandIns] = [standIns, true];
  }
}

module.exports = { Doubles, Spies };

// Spies on the services, models and clients that a function imports: to make one fail, or to keep all from a server.
"use strict";

const { FETCH, answerKey, fetchStub, methodIn } = require("./tw-fetch.cjs");
const { fixed, ifKnowable, oneOf } = require("./tw-script.cjs");
const { FAILURE, failuresOf } = require("./tw-stand-ins.cjs");
const { all, moduleOf, ts } = require("./tw-syntax.cjs");
const { HASHER, Use } = require("./tw-uses.cjs");

/** @typedef {import("typescript").CallExpression} Call */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */

/** @type {[RegExp, string][]} For each package whose object is called to start a query, the method that every query passes. */
const GATEWAYS = [[/["']knex["']/, "client.query"]];
const MAX_DEPTH = 2;
const REACHES_OUT = /uses the network|never finishes|writes files|database server/;
const HTTP_CLIENT = /["'](axios|ky|got|superagent)["']/;
const FAKES_HTTP = /["'](msw|nock)\b|\bserver\.listen\(|fetch-mock|mock\(["']axios/;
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

  /** @type {Set<string>} The calls that only the functions which it calls make. */
  indirect = new Set();
  /** One of its calls is a request over HTTP. */
  sendsRequests = false;
  /** @type {Map<string, Use>} Its calls of `fetch`, by method. */
  fetches = new Map();

  /**
   * @param {import("./tw-values.cjs").Values} values
   * @param {import("typescript").Node[]} code
   */
  constructor(values, ...code) {
    const { kit, project, follower } = values;
    this.values = values;
    /** @type {Map<import("typescript").Node, { depth: number, isGuarded: boolean }>} */
    const reached = new Map(kit.hasSpies ? code.map((it) => [it, { depth: 0, isGuarded: false }]) : []);
    /** @type {[Call, { depth: number, isGuarded: boolean }][]} */
    const calls = [];
    for (const [holder, { depth, isGuarded }] of reached) {
      for (const call of all(holder, ts.isCallExpression)) {
        calls.push([call, { depth, isGuarded }]);
        // A function has no object to put a spy on, so the spies go on what it calls.
        const callee = ts.isIdentifier(call.expression) && depth < MAX_DEPTH && project.functionOf(call.expression);
        if (!callee) continue;
        follower.callers.set(callee, new Set(follower.callers.get(callee)).add(call));
        if (!reached.has(callee))
          reached.set(callee, {
            depth: depth + 1,
            isGuarded: isGuarded || Boolean(this.useOf(call).result?.isGuarded),
          });
      }
    }
    for (const [call, way] of calls) this.note(call, way);
    /** @type {import("./tw-script.cjs").Slot} Usually none, or else one call that ends in a way which the code minds. */
    this.mishaps = [{ value: fixed(undefined) }, ...this.failing()];
  }

  /** @param {Call} call */
  useOf(call, use = new Use()) {
    this.values.follower.follow(call.expression, use, 0);
    return use;
  }

  /** @type {(call: Call, way: { depth: number, isGuarded: boolean }) => void} */
  note(call, { depth, isGuarded }) {
    const { home, project } = this.values;
    const file = call.getSourceFile();
    const text = call.expression.getText().replace(/\s/g, "");
    const [, holder = "", members] = /^(\w+)((?:\.\w+){0,2})$/.exec(text) ?? [];
    const from = holder ? moduleOf(call) : undefined;
    if (DIALOG.test(text) && !from) this.dialogs.add(text.replace(DIALOG, "window.$1"));
    const callee = /^(window\.)?fetch$/.test(text) && !from ? FETCH : text;
    if (callee !== FETCH && (!from || HASHER.test(from) || /^log(ger)?$/i.test(holder))) return;
    const method = callee === FETCH && methodIn(call.getText());
    const use = this.useOf(call, method ? this.fetches.get(method) : this.calls.get(callee));
    if (method) this.fetches.set(method, use);
    const own = from && project.resolve(from, file.fileName);
    const isRequest = callee === FETCH || HTTP_CLIENT.test(own ? project.text(own) : `"${from}"`);
    if (use.result && isRequest && !own) use.result.isAwaited ||= /\.(get|post|put|patch|delete|fetch)$/.test(callee);
    // A package is a collaborator only where it is waited for.
    if (!(own || endsInWait(use.result)) || (from && !home.borrow(holder, file))) return;
    if (members || callee === FETCH) {
      if (depth > 0 && !this.calls.has(callee)) this.indirect.add(callee);
      if (use.result) use.result.isGuarded ||= isGuarded;
      this.sendsRequests ||= isRequest && endsInWait(use.result);
      this.calls.set(callee, use);
    } else if (own && depth === 0) {
      const [, gateway] = GATEWAYS.find(([loads]) => loads.test(project.text(own))) ?? [];
      if (gateway) this.queries = true;
      if (gateway && use.result?.isGuarded) this.gateways.add(`${holder}.${gateway}`);
    }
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
    const near = [...this.calls].filter(([callee, use]) => !this.indirect.has(callee) || endsInWait(use.result));
    const calls = near.sort(([, a], [, b]) => Number(endsInWait(b.result)) - Number(endsInWait(a.result)));
    const ofCalls = calls.flatMap(([callee, { result = new Use() }]) => {
      const [gives, raises] = result.isAwaited ? ["resolve", "reject"] : ["return", "throw"];
      const kind = result.classes.has("Error") ? gives : result.isGuarded && raises;
      // A word that the result is compared with, such as "NOT_FOUND".
      const codes = [...result.edges].filter((it) => typeof it === "string").map((it) => JSON.stringify(it));
      return [
        ...(kind ? failuresOf(result, labelOf(callee)).map((it) => option(callee, kind, it.error, it.says)) : []),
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

  /**
   * The spies, and the answers of `fetch`, that a run has had no use for.
   * @param {Record<string, unknown[]>} calls
   */
  unused(calls) {
    const sent = calls[FETCH]?.map((it) => methodIn(JSON.stringify(it)));
    return [
      ...[...this.calls.keys(), ...this.dialogs].filter((it) => calls[it]?.length === 0),
      ...[...this.fetches.keys()].filter((it) => sent?.includes(it) === false).map(answerKey),
    ];
  }

  waited() {
    return [...this.calls].filter(([, use]) => endsInWait(use.result));
  }

  /** One for each call that is waited for. None if a result cannot be made up. */
  standIns() {
    const make = () =>
      this.waited().map(([callee, use]) => {
        if (callee === FETCH) return this.spy(callee, fetchStub(this.values, this.fetches));
        const [holder, name] = callee.split(".").slice(-2);
        const want = { type: undefined, use, name, label: callee, holder, isLoose: true, depth: 1 };
        return this.spy(callee, this.values.standIns.method(want, use));
      });
    return ifKnowable(make) ?? [];
  }
}

/** @param {string} callee */
const labelOf = (callee) => (callee === FETCH ? "fetch" : callee);

/** The spies of a function that a test calls or renders. Its collaborators are real, unless they are out of reach. */
class Doubles {
  /** @param {Spies} spies */
  constructor(spies) {
    this.spies = spies;
    // A request may wait for a click, so one run cannot show that none is sent.
    const standIns =
      spies.sendsRequests && !FAKES_HTTP.test(spies.values.home.surroundingText()) ? spies.standIns() : [];
    this.hasStandIns = standIns.length > 0;
    this.values = this.hasStandIns ? standIns : spies.failures();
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
    if (standIns.length === 0 || this.hasStandIns) return;
    const real = await theatre.play({ probe });
    // Code that catches the failure of a real service takes the same way as when a spy fails.
    const failed =
      !real.fault && mishaps[1] && (await theatre.play({ probe }, { choices: new Map([[mishaps, 1]]), steps: [] }));
    if (real.fault || (failed && real.marks.length > 0 && String(failed.marks) === String(real.marks)))
      [this.values, this.hasStandIns] = [standIns, true];
  }
}

module.exports = { Doubles, REACHES_OUT, Spies };

// What a test checks of one call, and how its title says that: an error, a result, a change of state, or calls of stubs.
"use strict";

const { words } = require("./tw-samples.cjs");
const { common, leaves, spell, steadyText } = require("./tw-shapes.cjs");
const { READS, described, listed } = require("./tw-wording.cjs");

/** @typedef {import("./tw-search.cjs").Run} Run */
/** @typedef {import("./tw-search.cjs").Told} Told */
/** @typedef {import("./tw-shapes.cjs").Shape} Shape */
/**
 * @typedef {object} Call
 * @property {import("typescript").FunctionLikeDeclaration} callee
 * @property {string} call
 * @property {string[]} readers
 * @property {boolean} isStored It reads the suite's own database.
 */

const LOGS = /(^|\.)(log|logger)\./i;
const MAX_CALL_CHECKS = 4;
const MAX_MESSAGE = 90;

/** @param {string} stub */
const isReader = (stub) => READS.test(String(stub.split(".").pop()));

/**
 * A stub that changes something, and is called only without one of the run's conditions.
 * @type {(run: Run, others: Run[]) => string | undefined}
 */
const sparedIn = ({ seen }, others) =>
  Object.keys(seen.calls).find(
    (stub) =>
      seen.calls[stub].length === 0 &&
      !LOGS.test(stub) &&
      !isReader(stub) &&
      (stub === "next" || others.some((it) => it.seen?.calls[stub]?.length)),
  );

class Outcome {
  /**
   * @param {import("./tw-values.cjs").Values} values
   * @param {Call} call
   * @param {Run} run
   * @param {Run[]} again
   * @param {Run[]} others
   */
  constructor(values, call, run, again, others) {
    const { seen, script } = run;
    this.values = values;
    this.call = call;
    this.seen = seen;
    this.script = script;
    this.again = again;
    this.others = others;
    this.made = seen.isAsync ? `await ${call.call}` : call.call;
    this.used = Object.keys(seen.calls).filter((it) => seen.calls[it].length > 0);
    this.spared = sparedIn(run, others);
    const hasNoResult = seen.result === "undefined";
    const worthy = this.used.filter((it) => !LOGS.test(it) && (seen.calls[it][0].length > 0 || hasNoResult));
    this.checked = seen.error ? [] : worthy.slice(-MAX_CALL_CHECKS);
    /** @type {{ name: string, key: string }[]} What a result shows of a changed argument is not checked twice. */
    this.changes = hasNoResult ? seen.changes.slice(0, 2) : [];
  }

  /** What every run has in common. @param {(seen: any) => Shape} part @returns {Shape} */
  steady(part) {
    return this.again.reduce((shape, it) => common(shape, part(it.seen)), part(this.seen));
  }

  checksOfChanges() {
    return this.changes.flatMap(({ name, key }, at) => {
      const value = this.steady((it) => it.changes[at]?.value);
      return this.values.kit.has(name, key, value);
    });
  }

  checksOfCalls() {
    const { kit } = this.values;
    /** @param {string} stub */
    const callsOf = (stub) => {
      const calls = this.steady((it) => ({
        items: (it.calls[stub] ?? []).map((/** @type {Shape[]} */ items) => ({ items })),
      }));
      return Object(calls).items?.map((/** @type {any} */ it) => it.items ?? []) ?? [[]];
    };
    return [
      ...this.checked.flatMap((it) => kit.called(it, callsOf(it))),
      ...(this.spared ? kit.called(this.spared, []) : []),
    ];
  }

  /** A test's whole body. @param {string[]} lines The call, and its own checks. */
  body(lines) {
    return [...this.script.lines, "", ...lines, ...this.checksOfChanges(), ...this.checksOfCalls()];
  }

  /** @returns {Told | undefined} */
  told() {
    const { seen } = this;
    if (this.again.some((it) => JSON.stringify(it.seen.error) !== JSON.stringify(seen.error))) return undefined;
    if (seen.error) return this.thrown();
    const result = this.steady((it) => it.result);
    // Rows that the test has not made are the seeds', and say nothing of the code.
    if (this.call.isStored && !/^(new Error\(|null$|false$)/.test(String(result))) return undefined;
    if (result !== "undefined" && leaves(result, "result").length > 0) return this.returned(result);
    const isEarly = result === "undefined" && this.others.some((it) => it.seen?.result && it.seen.result !== result);
    return this.readBack() ?? (isEarly ? this.returned(result) : this.effects());
  }

  /** @returns {Told | undefined} */
  thrown() {
    const { kit, home, project } = this.values;
    const { isAsync, error } = this.seen;
    const { type, message } = error;
    // An error that a stub threw, and that only passes through, shows nothing of the code.
    if (this.script.lines.some((it) => it.includes(`new Error(${JSON.stringify(message)})`))) return undefined;
    const isNamed = type !== "Error" && home.borrow(type, project.file) && home.importsFor(type).length > 0;
    const isWorded = message && !words(type).startsWith(words(message)) && message.length <= MAX_MESSAGE;
    if (!isWorded && !isNamed) return undefined;
    const saysType = isNamed && (!isWorded || this.script.conditions.length > 0 || message.includes('"'));
    const checks = kit.throws(this.call.call, isAsync, { ...(isNamed && { type }), ...(isWorded && { message }) });
    return {
      verb: isAsync ? "reject" : "throw",
      rest: `${isAsync ? "with " : ""}${saysType ? type : `"${message}"`}`,
      lines: this.body(checks),
    };
  }

  /** @param {Shape} result @returns {Told} */
  returned(result) {
    const lines = this.body([`const result = ${this.made};`, "", ...this.values.kit.equal("result", result)]);
    const added = this.addedCall();
    if (added) return { verb: "call", rest: added, lines };
    return {
      verb: "return",
      rest: this.contrastOf(result) ?? this.sourceOf(result) ?? this.nameOf(result) + this.fateOf(result),
      lines,
    };
  }

  /** Where its conditions leave the result as it is, the call that they bring about. */
  addedCall() {
    const others = this.others.flatMap((it) => (it.fault ? [] : it.seen));
    const isSame =
      others.length > 0 && others.every((it) => steadyText([it.result]) === steadyText([this.seen.result]));
    return isSame ? this.checked.find((stub) => others.every((it) => !it.calls[stub]?.length)) : undefined;
  }

  /** What the code has done to a record that it returns: a field that it has set, or a stub that it has given it to. @param {Shape} result */
  fateOf(result) {
    const { changes, calls } = this.seen;
    const change = changes.find(
      (/** @type {{ key: string, value: Shape }} */ it) => Object(result).fields?.[it.key] === it.value,
    );
    if (change && change.value.length < 20) return ` with ${change.key} set to ${change.value}`;
    const taker =
      this.script.variables.includes(String(result)) &&
      this.checked.find((it) => !isReader(it) && calls[it][0].includes(result));
    return taker ? ` that it passes to ${taker}` : "";
  }

  /** What sets a large result apart is the field that a condition changes. @param {Shape} result */
  contrastOf(result) {
    const contrasts = this.others
      .filter((it) => it.seen?.result?.fields)
      .map((it) => new Map(leaves(it.seen.result, "")));
    const differing = leaves(result, "").filter(
      ([place, it]) =>
        place && it.length < 20 && contrasts.length > 0 && contrasts.every((other) => other.get(place) !== it),
    );
    const [place, value] = differing.find(([it]) => !it.endsWith(".length")) ?? [];
    const [emptied] = differing.find(([it, count]) => /.\.length$/.test(it) && count === "0") ?? [];
    return emptied ? `no ${emptied.slice(1, -".length".length)}` : place && `${place.replace(/^\./, "")} as ${value}`;
  }

  /** The stub that a result comes from, or the arguments that a bare value means little without. @param {Shape} result */
  sourceOf(result) {
    const { script, used } = this;
    /** @param {string} stub */
    const gives = (stub) =>
      new RegExp(`\\b${stub.split(".").pop()}: [^,]*Value\\(${result}\\)`).test(script.lines.join());
    const giver = script.variables.includes(String(result)) && used.find(gives);
    if (giver) return `${described(result)} from ${giver}`;
    const given = /\(((?:"[^"]*"|[\d.]+|true|false|, ){1,5})\)$/.exec(this.call.call)?.[1];
    const isBare = script.conditions.length + used.length === 0 && described(result) === result;
    return given && given.length < 40 && isBare ? `${result} for ${given}` : undefined;
  }

  /** @param {Shape} result */
  nameOf(result) {
    const { checker } = this.values;
    const declared = checker.getTypeAtLocation(this.call.callee).getCallSignatures()[0]?.getReturnType();
    const noun = this.values.nounOf(declared && checker.getAwaitedType(declared));
    if (described(result) || noun) return described(result) || `the ${words(String(noun))}`;
    return `its ${listed([...Object.keys(Object(result).fields).slice(0, 2).map(words), "other fields"])}`;
  }

  /** A change that another method shows. @returns {Told | undefined} */
  readBack() {
    const { after, before } = this.seen;
    const { readers } = this.call;
    const at = readers.findIndex(
      (_, it) => after[it].result && JSON.stringify(after[it]) !== JSON.stringify(before[it]),
    );
    if (at < 0) return undefined;
    const state = this.steady((it) => it.after[at].result);
    const checks = this.values.kit.equal(`${after[at].isAsync ? "await " : ""}${readers[at]}`, state);
    if (checks.length === 0) return undefined;
    const [reader, lines] = [/\.(\w+)\(/.exec(readers[at])?.[1], this.body([`${this.made};`, "", ...checks])];
    return typeof state === "string" && state.length < 20
      ? { verb: "make", rest: `${reader} return ${state}`, lines }
      : { verb: "change", rest: `what ${reader} returns`, lines };
  }

  /** @returns {Told | undefined} */
  effects() {
    const { checked, changes, seen, spared } = this;
    const sets = this.checksOfChanges().length > 0;
    if (!sets && this.checksOfCalls().length === 0) return undefined;
    const lines = this.body([`${this.made};`, ""]);
    const status = checked.find((it) => /\.(status|sendStatus)$/.test(it));
    if (status) return { verb: "respond", rest: `with ${spell(seen.calls[status][0][0])}`, lines };
    if (sets) return { verb: "set", rest: `${changes[0].name}.${changes[0].key}`, lines };
    if (checked.includes("next") && /Error/.test(JSON.stringify(seen.calls.next)))
      return { verb: "pass", rest: "an error to next", lines };
    const last = checked.filter((it) => !isReader(it)).slice(-2);
    return last.length === 0 && spared
      ? { verb: "skip", rest: spared, lines }
      : { verb: "call", rest: listed(last.length > 0 ? last : checked.slice(-1)), lines };
  }
}

module.exports = { Outcome, sparedIn };

// Scenes of one call: what is set up around it, and what is looked at afterwards.
"use strict";

const { Outcome, sparedIn } = require("./tw-outcome.cjs");
const { byName, fixed, oneOf } = require("./tw-script.cjs");
const { isBlank, steadyText } = require("./tw-shapes.cjs");
const { Doubles, Spies } = require("./tw-spies.cjs");
const { all, ts } = require("./tw-syntax.cjs");
const { Use } = require("./tw-uses.cjs");

/** @typedef {import("typescript").FunctionLikeDeclaration} Callee */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-search.cjs").Subject} Subject */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {{ call: string, readers: string[] }} Written The call, and those that read what it may have changed. */

/**
 * The variables and the clock that a function reads, as a test would set them.
 * @param {Values} values
 * @param {Callee} callee
 * @returns {(script: Script) => void}
 */
function surroundingsOf(values, callee) {
  const { kit, follower } = values;
  /** @type {Map<string, Use>} */
  const variables = new Map();
  for (const read of all(callee, ts.isPropertyAccessExpression).filter(
    (it) => kit.hasVariables && it.expression.getText() === "process.env",
  )) {
    variables.set(read.name.text, variables.get(read.name.text) ?? new Use());
    follower.follow(read, /** @type {Use} */ (variables.get(read.name.text)), 0);
  }
  const settings = [...variables].map(([name, use]) => {
    const options = values.scalars
      .texts({ type: undefined, use, name, label: name, depth: 0 })
      .filter((it) => !it.says?.endsWith("empty"));
    return { name, value: oneOf([...options, { value: fixed("undefined"), says: `${name} is not set` }]) };
  });
  const reckonsWithTime = /[-+<>=] (Date\.now|new Date)\(\)|(Date\.now|new Date)\(\)( [-+<>]|\.get|;)/.test(
    callee.getText().replace(/ = Date\.now\(\);/, ""),
  );
  return (script) => {
    if (reckonsWithTime && kit.hasClock) script.surroundings.add("clock");
    for (const { name, value } of settings) {
      script.surroundings.add("variables");
      script.lines.push(kit.setVariable(name, String(value(script))));
    }
  };
}

/**
 * @param {Values} values
 * @param {Callee} callee
 * @param {(script: Script) => Written} write
 * @returns {Pick<Subject, "node" | "probe" | "gist" | "tell" | "unused" | "prepare" | "isBlank" | "cost">}
 */
function calling(values, callee, write) {
  const surround = surroundingsOf(values, callee);
  /** @type {WeakMap<Script, Written>} */
  const written = new WeakMap();
  const doubles = new Doubles(new Spies(values, callee));
  /** @param {Script} script */
  const probe = (script) => {
    surround(script);
    const { call, readers } = write(script);
    doubles.write(script);
    written.set(script, { call, readers });
    const stubs = byName(script.stubs);
    const read = `[${readers.map((it) => `await tw.aside(() => ${it})`)}]`;
    return `${script.lines.join("\n")}
      tw.know({ ${script.variables} });
      const twBefore = ${read}, twEarlier = tw.calls(${stubs}), twOutcome = await tw.outcome(() => ${call});
      return { ...twOutcome, calls: tw.calls(${stubs}, twEarlier), changes: tw.changes({ ${script.variables} }), before: twBefore, after: ${read} };`;
  };
  return {
    node: callee,
    probe,
    prepare: (theatre) => doubles.prepare(theatre, probe),
    cost: ({ script }) => Number(script.surroundings.has("spies")),
    isBlank: ({ seen }) =>
      !seen.error && isBlank(seen.result) && Object.values(seen.calls).every((it) => it.length === 0),
    gist: ({ seen }) => steadyText([seen.result, seen.error, seen.calls, seen.changes, seen.after]),
    unused(run, others) {
      const { calls } = run.seen;
      const idle = Object.keys(calls).filter((it) => calls[it].length === 0 && it.includes("."));
      return new Set([...idle, ...doubles.spies.unused(calls)].filter((it) => it !== sparedIn(run, others)));
    },
    tell(run, again, others) {
      const isStored = doubles.spies.queries && !run.script.surroundings.has("spies");
      const { call, readers } = /** @type {Written} */ (written.get(run.script));
      return new Outcome(values, { callee, call, readers, isStored }, run, again, others).told();
    },
  };
}

module.exports = { calling };

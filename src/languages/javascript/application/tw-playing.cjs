// Scenes of several steps under Testing Library, and what tells one apart from the scenes that lack a part of it.
"use strict";

const { listed } = require("./tw-calls.cjs");
const { isBlank } = require("./tw-shapes.cjs");
const { Doubles, Spies } = require("./tw-spies.cjs");
const { all, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-search.cjs").Run} Run */
/** @typedef {import("./tw-search.cjs").Step} Step */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {import("./tw-screen.cjs").Fact} Fact */
/** @typedef {Pick<import("./tw-search.cjs").Subject, "probe" | "gist" | "tell" | "next" | "unused" | "prepare" | "isBlank">} Play */

const MAX_FACTS = 4;
const LENGTH_OF_TIME = /delay|timeout|interval|duration|debounce|_ms$/i;
const FLUSH = "await act(async () => {});";

/**
 * Waits in a row are said as one.
 * @param {Step[]} steps
 */
function saidOf(steps) {
  let waited = 0;
  return steps.flatMap(({ says, isWait, constant, isLast }, at) => {
    waited = isWait ? waited + Number(says) : 0;
    const time = (waited === Number(says) && constant) || `${waited} ms`;
    return isLast ? [] : !isWait ? [says] : steps[at + 1]?.isWait ? [] : [time];
  });
}

/**
 * The name of the one constant that the project exports for this many milliseconds, or of the one that the test file uses.
 * @param {import("./tw-home.cjs").Home} home
 * @param {number} time
 */
function constantFor(home, time) {
  const { project } = home;
  const exported = project.compiled(project.sources).flatMap((it) => project.exportsOf(it));
  const fitting = exported.filter(
    (it) => LENGTH_OF_TIME.test(it.name) && Number(project.definition(it.node).getText().replaceAll("_", "")) === time,
  );
  const familiar = fitting.filter((it) => home.own.has(it.name));
  const [only, ...others] = new Map((familiar.length > 0 ? familiar : fitting).map((it) => [it.symbol, it])).values();
  return only && others.length === 0 ? home.take(only) : undefined;
}

/**
 * Steps, each of which waits for what the last has set going, and then a comparison of what can be seen before and after the last.
 * @param {Values} values
 * @param {object} kind
 * @param {Node} kind.node
 * @param {(script: Script) => string[]} kind.start
 * @param {string} kind.look Code for what can be seen.
 * @param {(seen: any) => Fact[]} kind.facts
 * @param {(run: Run) => Step[]} kind.next
 * @param {Step} [kind.main] The call under test, which follows the other steps and precedes a wait.
 * @returns {Play}
 */
function playing(values, { node, start, look, facts, next, main }) {
  const { kit, project, home } = values;
  const spies = new Spies(values, node);
  const doubles = new Doubles(spies);
  const code = [node, ...all(node, ts.isCallExpression).flatMap((it) => project.functionOf(it.expression) ?? [])];
  const hasTimers = /useFakeTimers/.test(home.setUp());
  const needsTimers = kit.hasClock && !hasTimers && code.some((it) => /\bset(Timeout|Interval)\(/.test(it.getText()));
  // Testing Library's own waiting needs real timers, except under Jest.
  const canWait = kit.mocks !== "vi" || !(hasTimers || needsTimers);
  /** @param {string} line */
  const patiently = (line) =>
    canWait || !line.includes("await screen.find")
      ? [line]
      : [FLUSH, line.replaceAll("await screen.find", "screen.get")];
  /** @type {WeakMap<Script, string[][]>} */
  const written = new WeakMap();
  /** @param {Step[]} steps */
  const inOrder = (steps) =>
    main ? [...steps.filter((it) => !it.isWait), main, ...steps.filter((it) => it.isWait)] : steps;
  /** @param {Run} run @returns {Fact[]} */
  const callsIn = ({ seen }) =>
    Object.entries(seen.calls).flatMap(([stub, calls]) => {
      const fact = {
        key: stub,
        value: JSON.stringify(calls),
        verb: "call",
        rest: stub,
        lines: kit.called(stub, calls),
      };
      const lacking = { key: `no ${stub}`, value: "", verb: "skip", rest: stub, lines: kit.called(stub, []) };
      return calls.length === 0 ? [] : [stub.includes(".") ? fact : { ...fact, lacking }];
    });
  /** @param {Run} run @returns {Fact[]} */
  const allIn = (run) => {
    const { answer, later } = run.seen;
    if (answer === "undefined") return [...callsIn(run), ...facts(later)];
    return [
      {
        key: "answer",
        value: answer,
        verb: "give",
        rest: `${answer} from ${run.scene.steps.at(-1)?.says}`,
        lines: kit.equal("answer", answer),
      },
    ];
  };
  /** @param {Run} run */
  const gist = (run) =>
    JSON.stringify(
      allIn(run)
        .filter((it) => !/\.(id|\w+At)$/.test(it.key))
        .map((it) => [it.key, it.value]),
    );
  /** @type {Play} */
  const play = {
    prepare: (theatre) => doubles.prepare(theatre, play.probe),
    unused: ({ seen }) =>
      new Set([...spies.calls.keys(), ...spies.dialogs].filter((it) => seen.calls[it]?.length === 0)),
    isBlank: ({ seen }) => isBlank(seen.answer),
    probe(script, steps) {
      if (needsTimers) script.surroundings.add("timers");
      doubles.write(script);
      const parts = [start(script), ...inOrder(steps).map((it) => it.write(script).flatMap(patiently))];
      written.set(script, parts);
      const settle = "await twLibrary.act(async () => {});";
      const stubs = `tw.calls({ ${script.stubs.map((it) => `"${it}": ${it}`)} })`;
      return `let twRan; try { ${script.lines.join("\n")}
        ${parts
          .slice(0, -1)
          .map((it) => `${it.join("\n")} ${settle}`)
          .join("\n")}
        const twBefore = ${parts.length > 1 ? look : "undefined"};
        ${parts.at(-1)?.join("\n")}
        const twNow = ${look}; ${settle}
        const twSeen = { answer: tw.shape(typeof answer === "undefined" ? undefined : answer), before: twBefore, now: twNow, later: ${look}, calls: ${stubs} };
        twRan = { ...globalThis.twMarks };
        twLibrary.act(() => { twSeen.timer = tw.nextTimer(); });
        return twSeen;
      } finally { twLibrary.cleanup(); globalThis.twMarks = twRan || globalThis.twMarks; }`;
    },
    gist,
    next(run) {
      const { timer } = run.seen;
      const constant = timer > 0 ? constantFor(home, timer) : undefined;
      const wait = {
        says: String(timer),
        isWait: true,
        constant,
        write: () => [`act(() => { ${kit.mocks}.advanceTimersByTime(${constant ?? timer}); });`],
      };
      const steps = main && run.scene.steps.length > 0 ? [] : next(run);
      return [
        ...steps,
        ...(timer > 0 && timer % 10 === 0 && !(main && run.scene.steps.some((it) => it.isWait)) ? [wait] : []),
      ];
    },
    tell(run, again, others) {
      const { seen, script, scene } = run;
      /** @type {(list: Fact[], fact: Fact) => boolean} */
      const holds = (list, fact) => list.some((it) => it.key === fact.key && it.value === fact.value);
      const now = allIn(run).filter((fact) => again.every((it) => holds(allIn(it), fact)));
      const steps = inOrder(scene.steps);
      const before = seen.before ? facts(seen.before) : undefined;
      const [varied, shorter] = [others.slice(0, scene.choices.size), others.slice(scene.choices.size)].map((runs) =>
        runs.filter((it) => !it.fault).map(allIn),
      );
      // First what the conditions change, and then what the last step does.
      const telling = [...varied, ...(before ? [before] : []), ...shorter].flatMap((other, at) => {
        const isGone = (/** @type {Fact} */ fact) =>
          !allIn(run).some((it) => it.key === fact.key) && !again.some((it) => holds(allIn(it), fact));
        const lost = other.filter(
          (fact) => fact.lacking && (!fact.of || now.some((it) => it.key === fact.of)) && isGone(fact),
        );
        const gained = now.filter(
          (it) => !holds(other, it) && (!it.of || other.some((its) => its.key === it.of) || it.isTelling),
        );
        const isNeeded = other === before || (gained.length === 0 && at < varied.length);
        const isUnlikeAll = (/** @type {Fact} */ fact) =>
          allIn(run).every((it) => !fact.like?.test(it.rest.slice(1, -1)));
        // A bare figure is absent also where only its value is wrong.
        const worded = lost.filter((it) => /[a-z]/i.test(it.rest));
        const lacks = (worded.length > 0 ? worded : lost).slice(0, isNeeded ? 2 : 0).map((it) => ({
          .../** @type {Fact} */ (
            it.lacking?.broadly && isUnlikeAll(it.lacking.broadly) ? it.lacking.broadly : it.lacking
          ),
          ...(before && holds(before, it) && !it.of && { verb: "remove" }),
        }));
        return [...gained.slice(0, 3), ...lacks];
      });
      const plain = now.filter((it) => !it.of || it.isTelling);
      const isSame = !before && others.every((it) => it.fault || gist(it) === gist(run));
      // Once something has come or gone, the attributes of other things are beside the point.
      const pointed = telling.filter(
        (it) => telling[0].of || !it.of || it.isTelling || !/^(set|give|style)$/.test(it.verb),
      );
      const chosen = [...new Map((isSame ? plain : pointed).map((it) => [it.key, it])).values()].slice(0, MAX_FACTS);
      if (chosen.length === 0) return undefined;
      const isLate = (/** @type {Fact} */ fact) =>
        (!holds(facts(seen.now), fact) && holds(facts(seen.later), fact)) ||
        (fact.key.startsWith("no ") && facts(seen.now).some((it) => `no ${it.key}` === fact.key));
      const late = chosen.find(isLate);
      const checks = [
        ...(late
          ? canWait
            ? [late.awaited ?? `await waitFor(() => { ${late.lines.join(" ")} });`]
            : [FLUSH, ...late.lines]
          : []),
        ...chosen.filter((it) => it !== late).flatMap((it) => it.lines),
      ];
      const parts = /** @type {string[][]} */ (written.get(script));
      // What a wait takes away is shown to have been there.
      const gone = steps.at(-1)?.isWait
        ? facts(seen.before)
            .filter((it) => chosen.some((its) => its.key === `no ${it.key}`))
            .flatMap((it) => it.lines)
        : [];
      const acts = parts.flatMap((it, at) => (at > 0 && at === parts.length - 1 ? [...gone, "", ...it] : it));
      const body = [...script.lines, ...acts, "", ...checks];
      const lines = body.some((it) => /\bcontainer[.)]/.test(it))
        ? body.map((it) => it.replace(/^(render\w*|customRender)\(/, "const { container } = $&"))
        : body;
      const [first] = chosen;
      const alike = chosen.filter((it) => it.verb === first.verb && !it.of).map((it) => it.rest);
      const both = listed(alike.slice(0, 2));
      const after = listed(saidOf(scene.steps));
      if (after === `clicking ${first.rest}`) return { verb: first.verb, rest: `${first.rest} on a click`, lines };
      return {
        verb: first.verb,
        rest: `${alike.length > 1 && both.length < 40 && !first.of ? both : first.rest}${after && ` after ${after}`}`,
        lines,
      };
    },
  };
  return play;
}

module.exports = { playing };

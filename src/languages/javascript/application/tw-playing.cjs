// Scenes of several steps under Testing Library: how one is played, and how its test is written.
"use strict";

const { byName } = require("./tw-script.cjs");
const { isBlank } = require("./tw-shapes.cjs");
const { Doubles, Spies } = require("./tw-spies.cjs");
const { all, ts } = require("./tw-syntax.cjs");
const { Teller, holds } = require("./tw-telling.cjs");
const { listed } = require("./tw-wording.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-search.cjs").Run} Run */
/** @typedef {import("./tw-search.cjs").Step} Step */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {import("./tw-screen.cjs").Fact} Fact */
/** @typedef {Pick<import("./tw-search.cjs").Subject, "probe" | "gist" | "tell" | "next" | "unused" | "prepare" | "isBlank">} Play */

const LENGTH_OF_TIME = /delay|timeout|interval|duration|debounce|_ms$/i;
const FLUSH = "await act(async () => {});";

/** The statement of its file that a node is in. @param {Node} node */
const statementOf = (node) => ts.findAncestor(node, (it) => ts.isSourceFile(it.parent)) ?? node;

/**
 * Waits in a row are said as one, and so are a step and its repetition.
 * @param {Step[]} steps
 */
function saidOf(steps) {
  let waited = 0;
  const said = steps.flatMap(({ says, isWait, constant, isLast }, at) => {
    waited = isWait ? waited + Number(says) : 0;
    const time = (waited === Number(says) && constant) || `${waited} ms`;
    return isLast ? [] : !isWait ? [says] : steps[at + 1]?.isWait ? [] : [time];
  });
  if (said.length > 1 && new Set(said).size === 1)
    return [`${said[0]} ${said.length === 2 ? "twice" : `${said.length} times`}`];
  return said.map((it, at) =>
    said[at - 1]?.startsWith("clicking ") ? it.replace(/^clicking /, at === said.length - 1 ? "then " : "") : it,
  );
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
 * @param {Node[]} kind.code
 * @param {import("./tw-providers.cjs").Providers} [kind.providers]
 * @param {(script: Script) => string[]} kind.start
 * @param {string} kind.look Code for what can be seen.
 * @param {(seen: any) => Fact[]} kind.facts
 * @param {(run: Run) => Step[]} kind.next
 * @param {Step} [kind.main] The call under test, which follows the other steps and precedes a wait.
 * @returns {Play}
 */
function playing(values, { code: own, providers, start, look, facts, next, main }) {
  const { kit, project, home } = values;
  const spies = new Spies(values, ...own);
  const doubles = new Doubles(spies);
  const code = [
    ...own,
    ...own.flatMap((it) => all(it, ts.isCallExpression)).flatMap((it) => project.functionOf(it.expression) ?? []),
  ];
  const usesStores = own.some((it) => [...kit.stores].some((name) => statementOf(it).getText().includes(name)));
  const usesStorage = [...project.closure(project.path)].some((it) => project.text(it).includes("Storage.setItem"));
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
  const teller = new Teller(kit, facts, (run) => inOrder(run.scene.steps).at(-1));
  /** @type {Play} */
  const play = {
    async prepare(theatre) {
      await providers?.prepare(theatre, play.probe);
      await doubles.prepare(theatre, play.probe);
    },
    unused: ({ seen }) => new Set(spies.unused(seen.calls.later)),
    isBlank: ({ seen }) => isBlank(seen.answer),
    probe(script, steps) {
      if (needsTimers) script.surroundings.add("timers");
      if (usesStores) script.surroundings.add("stores");
      if (usesStorage) script.surroundings.add("storage");
      doubles.write(script);
      const parts = [start(script), ...inOrder(steps).map((it) => it.write(script).flatMap(patiently))];
      written.set(script, parts);
      const settle = "await twLibrary.act(async () => {});";
      const stubs = `tw.calls(${byName(script.stubs)})`;
      return `let twRan; try { ${script.lines.join("\n")}
        ${parts
          .slice(0, -1)
          .map((it) => `${it.join("\n")} ${settle}`)
          .join("\n")}
        const twBefore = ${parts.length > 1 ? look : "undefined"}, twCalls = { before: ${stubs} };
        ${parts.at(-1)?.join("\n")}
        const twNow = ${look}; twCalls.now = ${stubs}; ${settle}
        const twSeen = { answer: tw.shape(typeof answer === "undefined" ? undefined : answer), before: twBefore, now: twNow, later: ${look}, calls: { ...twCalls, later: ${stubs} } };
        twRan = { ...globalThis.twMarks };
        twLibrary.act(() => { twSeen.timer = tw.nextTimer(); });
        return twSeen;
      } finally { twLibrary.cleanup(); globalThis.twMarks = twRan || globalThis.twMarks; }`;
    },
    gist: (run) => teller.gist(run),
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
      const steps = inOrder(scene.steps);
      const chosen = teller.choose(run, again, others);
      if (chosen.length === 0) return undefined;
      const isLate = (/** @type {Fact} */ fact) =>
        (!holds(teller.at(run, "now"), fact) && holds(teller.at(run, "later"), fact)) ||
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
      // What is still on its way would change the page after the test has ended.
      const isPending = !late && JSON.stringify(seen.now) !== JSON.stringify(seen.later);
      const body = [...script.lines, ...acts, ...(isPending ? [FLUSH] : []), "", ...checks];
      const lines = body.some((it) => /\bcontainer[.)]/.test(it))
        ? body.map((it) => it.replace(/^(render\w*|customRender)\(/, "const { container } = $&"))
        : body;
      const first = chosen.find((it) => !it.request) ?? chosen[0];
      const alike = chosen.filter((it) => it.verb === first.verb && !it.of).map((it) => it.rest);
      const both = listed(alike.slice(0, 2));
      const after = listed(saidOf(scene.steps));
      const clicks = { [`clicking ${first.rest}`]: "a click", [`clicking ${first.rest} twice`]: "a second click" }[
        after
      ];
      if (clicks) return { verb: first.verb, rest: `${first.rest} on ${clicks}`, lines };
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

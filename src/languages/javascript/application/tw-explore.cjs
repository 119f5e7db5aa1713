// The order of work for one module of an application: find subjects, search, confirm in a fresh process, write.
"use strict";

const fs = require("fs");
const path = require("path");

const { findCalls } = require("./tw-calls.cjs");
const { compose } = require("./tw-compose.cjs");
const { findRoutes } = require("./tw-express.cjs");
const { marked } = require("./tw-marks.cjs");
const { Project } = require("./tw-project.cjs");
const { findReact } = require("./tw-react.cjs");
const { sharedBy, withSpreads } = require("./tw-repeats.cjs");
const { Search } = require("./tw-search.cjs");
const { ts } = require("./tw-syntax.cjs");
const { Theatre } = require("./tw-theatre.cjs");
const { Workshop } = require("./tw-workshop.cjs");

/** @typedef {import("./tw-search.cjs").Pick} Pick */
/** @typedef {import("./tw-values.cjs").Values} Values */

/** The first to claim a function has it. */
const FRAMEWORKS = [findReact, findRoutes, findCalls];
const NO_INPUT = "no sensible input was found that reaches its untested lines and shows in a result";
const TELLING =
  /supertest|(configure|create)Store\(|@testing-library|["']express["']|\brender\w*\(|\.(get|post|put|patch|delete)\(\s*["'`](\/|\$\{)/;

/**
 * @param {Workshop} workshop
 * @param {Values} values
 * @param {Map<number, import("./tw-marks.cjs").Mark>} open The marks that no test takes.
 */
async function search(workshop, values, open) {
  const { kit, home } = values;
  /** What lies in another subject is left to that one's tests. @param {import("./tw-search.cjs").Subject} subject */
  const wantedBy = (subject) => {
    const isOwn = (/** @type {import("typescript").Node} */ node) =>
      [subject.node, undefined].includes(ts.findAncestor(node, (it) => workshop.claimed.has(it)));
    return new Set([...open].flatMap(([at, { node }]) => (isOwn(node) ? [at] : [])));
  };
  /** @type {Pick[]} */
  const picks = [];
  const subjects = workshop.subjects.get(values) ?? [];
  if (subjects.every((it) => wantedBy(it).size === 0)) return picks;
  const theatre = new Theatre(kit, { prelude: home.stage(true), resets: true });
  // The file's own tests run first, and show which ways of a line they take already.
  for (const mark of (await theatre.ask(null)).marks) open.delete(mark);
  for (const subject of subjects) {
    const wanted = wantedBy(subject);
    if (wanted.size === 0) continue;
    await subject.prepare?.(theatre);
    const search = new Search(subject, theatre);
    await search.explore(wanted);
    const chosen = await search.choose(wanted, (mark) => !open.get(mark)?.decision);
    for (const mark of chosen.flatMap((it) => it.gained)) open.delete(mark);
    picks.push(...chosen);
    const runs = [...search.runs.values()];
    const fault = runs.find(
      (it) => it.fault && (it.marks.some((mark) => wanted.has(mark)) || runs.every((its) => its.fault)),
    )?.fault;
    const failure = theatre.failure && `its test file does not load: ${theatre.failure}`;
    const hasOwn = [...wanted].some((it) => ts.findAncestor(open.get(it)?.node, (node) => node === subject.node));
    if (chosen.length === 0 && hasOwn && !subject.isPlain)
      workshop.defer(subject.function, subject.node, failure || (fault ?? NO_INPUT));
  }
  await theatre.close();
  return picks;
}

/**
 * Plays the picks again, backwards, in another time zone and with no state put back. Only what stays the same is checked.
 * @param {Workshop} workshop
 * @param {Values} values
 * @param {Pick[]} picks
 */
async function confirm(workshop, { kit, home }, picks) {
  const theatre = new Theatre(kit, { prelude: home.stage(false), resets: false, env: { TZ: "Pacific/Chatham" } });
  /** @type {(import("./tw-search.cjs").Told & { pick: Pick, script: import("./tw-script.cjs").Script, changed: string[] })[]} */
  const tests = [];
  const changing = picks.filter((it) => it.subject.spoils?.(it.run));
  for (const pick of new Set([...changing, ...[...picks].reverse()])) {
    const { subject, run, others } = pick;
    const scene = { ...run.scene, unused: subject.unused?.(run, others) };
    const trimmed = await theatre.play(subject, scene);
    const again = [run, ...(changing.includes(pick) ? [] : [await theatre.play(subject, scene)])];
    const told = ![trimmed, ...again].some((it) => it.fault) && subject.tell(trimmed, again, others);
    const changed = (trimmed.seen?.changes ?? []).map((/** @type {{ name: string }} */ it) => it.name);
    if (told) tests.push({ pick, script: trimmed.script, ...told, changed, lines: withSpreads(told.lines, changed) });
    else if (!subject.isPlain)
      workshop.defer(subject.function, subject.node, "its result is not the same from run to run");
  }
  await theatre.close();
  tests.sort((a, b) => picks.indexOf(a.pick) - picks.indexOf(b.pick));
  return tests.map(({ pick, script, ...told }) => {
    const data = sharedBy(tests.filter((it) => it.pick.subject === pick.subject));
    return { pick, home: home.path, ...compose(kit, pick, script, told, data) };
  });
}

/** @param {import("./tw-application.cjs").Order} order */
async function explore(order) {
  const project = new Project(order, TELLING);
  const workshop = new Workshop(project);
  for (const find of FRAMEWORKS) find(workshop);
  const { marks, text } = marked(project.file);
  const [lines, branches] = [new Set(order.lines), new Set(order.branch_lines)];
  const open = new Map(
    [...marks.entries()].filter(([, mark]) => mark.decision?.some((it) => branches.has(it)) ?? lines.has(mark.line)),
  );
  const tests = [];
  const original = fs.readFileSync(project.path);
  try {
    fs.writeFileSync(project.path, text);
    for (const values of workshop.subjects.keys()) {
      tests.push(...(await confirm(workshop, values, await search(workshop, values, open))));
    }
  } finally {
    fs.writeFileSync(project.path, original);
  }
  const errors = project.typeErrors(tests);
  const sound = tests.filter(({ pick: { subject } }, at) => {
    if (errors[at])
      workshop.obstacles.unshift({
        function: subject.function,
        lines: [],
        reason: `its test would not compile: ${errors[at]}`,
      });
    return !errors[at];
  });
  return {
    tests: sound.map(({ pick, home, behaviour, code }) => ({
      behaviour,
      code,
      function: pick.subject.function,
      file: path.relative(order.root, home),
      lines: pick.gained.map((at) => marks[at].line),
    })),
    entries: [...workshop.subjects.values()]
      .flat()
      .filter((it) => !it.isPlain || sound.some(({ pick }) => pick.subject === it))
      .map((it) => it.function),
    obstacles: workshop.obstacles,
  };
}

module.exports = { explore };

// Varies a subject's inputs and steps for as long as that takes new ways through the code, and picks what to keep.
"use strict";

const { isNegative, oppositeOf } = require("./tw-causes.cjs");
const { Script } = require("./tw-script.cjs");

/** @typedef {import("./tw-script.cjs").Slot} Slot */
/** @typedef {{ says: string, write: (script: Script) => string[], isWait?: boolean, constant?: string, isLast?: boolean, isSetUp?: boolean }} Step `says` completes "after …"; a wait gives its milliseconds, and the project's `constant` for them. */
/** @typedef {{ choices: Map<Slot, number>, steps: Step[], unused?: Set<string> }} Scene */
/** @typedef {{ scene: Scene, script: Script, marks: number[], seen?: any, fault?: string }} Run */
/** @typedef {{ verb: string, rest: string, lines: string[] }} Told A title's verb, its other words, and a test's body. */
/**
 * One thing to test, as a framework's file describes it.
 * @typedef {object} Subject
 * @property {string} function The function's name in the target, if it has one.
 * @property {string} suite
 * @property {string} [opening] What each title starts with.
 * @property {import("typescript").Node} node Its code.
 * @property {(script: Script, steps: Step[]) => string} probe Fills `script`, and returns the code that plays it.
 * @property {(run: Run) => string} gist What a run shows, to tell two apart.
 * @property {(run: Run, again: Run[], others: Run[]) => Told | undefined} tell With reruns, and the runs that lack one of its conditions.
 * @property {(run: Run) => Step[]} [next]
 * @property {(run: Run) => boolean} [isBlank] Whether its result is one that code which does nothing might give.
 * @property {(run: Run) => boolean} [spoils] Whether it has changed what later runs would find.
 * @property {(run: Run, others: Run[]) => Set<string>} [unused]
 * @property {(run: Run) => number} [cost] Of two runs that gain as much, the cheaper is kept.
 * @property {(theatre: import("./tw-theatre.cjs").Theatre) => Promise<void>} [prepare]
 * @property {boolean} [isPlain] Plain calls may test it, if this finds nothing.
 * @property {string[]} [shared] The set-up of its suite that it relies on.
 * @property {{ title: string, shared: string[] }[]} [within] The suites that its tests go in, if not just `suite`.
 */
/**
 * @typedef {object} Pick
 * @property {Subject} subject
 * @property {Run} run
 * @property {Run[]} others
 * @property {number[]} gained
 * @property {string} [cause] What its result is due to, and its conditions do not say.
 * @property {string} [aside] A condition that its result is not due to.
 */

const MAX_RUNS = 260;
const MAX_STEPS = 3;
const MAX_CONDITIONS = 3;
const MAX_RIVALS = 16;
const MAX_IDLE_RUNS = 120;
/** A condition like this is worth a test even if it leads to the same result in another way. */
const OTHER_WAY = /(is a function|rejects|fails( with .*)?)$/;
/** A condition like this is never there only to make a result differ. */
const ODD = /is (empty|0|null|missing|unknown)$/;

/** Signs that inputs did not fit together. The last is a moment in time where an amount belongs. */
const NONSENSE =
  /\bNaN\b|\[object Object\]|Invalid Date|"[^"\n,]*\bundefined\b[^"\n,]*"|(Duration|[aA]mount|[tT]otal|[cC]ount|[eE]lapsed): -?\d{13}/;

/** @param {Scene} scene */
const sizeOf = ({ choices, steps }) => choices.size + steps.length;

class Search {
  /** @type {Map<string, Run>} */
  runs = new Map();

  /**
   * @param {Subject} subject
   * @param {import("./tw-theatre.cjs").Theatre} theatre
   */
  constructor(subject, theatre) {
    this.subject = subject;
    this.theatre = theatre;
  }

  /** @param {Scene} scene */
  async run(scene) {
    const script = new Script(scene.choices, new Set(), () => false);
    const key = this.subject.probe(script, scene.steps);
    // A choice that no longer comes up is no part of the scene.
    const choices = new Map([...scene.choices].filter(([slot]) => script.slots.has(slot)));
    const run = this.runs.get(key) ?? (await this.theatre.play(this.subject, { ...scene, choices }));
    this.runs.set(key, run);
    return run;
  }

  /**
   * @param {Run} run
   * @returns {Scene[]}
   */
  neighbours(run) {
    const { choices, steps } = run.scene;
    const open = choices.size < MAX_CONDITIONS ? [...run.script.slots].filter((it) => !choices.has(it)) : [];
    const varied = open.flatMap((slot) =>
      slot.slice(1).map((_, at) => ({ steps, choices: new Map(choices).set(slot, at + 1) })),
    );
    const next = run.fault || steps.length >= MAX_STEPS || steps.at(-1)?.isLast ? [] : (this.subject.next?.(run) ?? []);
    return [...next.map((step) => ({ choices, steps: [...steps, step] })), ...varied];
  }

  /** @param {Set<number>} wanted */
  async explore(wanted) {
    const [reached, gists, slots] = [new Set(), new Set(), new Set()];
    /** @type {{ scene: Scene, rank: number }[]} */
    const queue = [{ scene: { choices: new Map(), steps: [] }, rank: 0 }];
    for (
      let lastNews = 0;
      queue.length > 0 && this.runs.size < Math.min(MAX_RUNS, lastNews + MAX_IDLE_RUNS) && this.theatre.hasTime();

    ) {
      const known = this.runs.size;
      const run = await this.run(/** @type {(typeof queue)[0]} */ (queue.shift()).scene);
      if (this.runs.size === known) continue;
      const news = run.marks.filter((it) => !reached.has(it));
      if (news.length > 0 && !run.fault) lastNews = known;
      const gist = run.fault ?? this.subject.gist(run);
      const opens = [...run.script.slots].some((it) => !slots.has(it));
      const isNew = !gists.has(gist) && (run.scene.steps.length > 0 || gists.size === 0);
      if (news.length > 0 || opens || isNew) {
        const rank =
          sizeOf(run.scene) + (news.some((it) => wanted.has(it)) ? -1 : news.length > 0 ? 0 : opens ? 0.5 : 1.5);
        queue.push(...this.neighbours(run).map((scene) => ({ scene, rank })));
        queue.sort((a, b) => a.rank - b.rank);
      }
      // What a crash has reached is still to be reached by a run that could be a test.
      for (const it of run.fault && reached.size > 0 ? [] : run.marks) reached.add(it);
      for (const it of run.script.slots) slots.add(it);
      gists.add(gist);
    }
  }

  /**
   * The runs that lack one of a run's conditions or steps.
   * @param {Run} run
   */
  async simpler({ scene: { choices, steps } }) {
    const scenes = [
      ...[...choices.keys()].map((slot) => ({ steps, choices: new Map([...choices].filter(([it]) => it !== slot)) })),
      ...steps.map((_, gone) => ({ choices, steps: steps.filter((_, at) => at !== gone) })),
    ];
    const runs = [];
    for (const scene of scenes) runs.push(await this.run(scene));
    return runs;
  }

  /**
   * The runs that depart from a run in one more way, each with what holds where they do not.
   * @param {Run} run
   */
  async *rivals({ scene: { choices, steps }, script }) {
    const open = [...script.slots].filter((it) => !choices.has(it));
    const ways = open.flatMap((slot) =>
      slot.flatMap(({ says = "" }, at) => (at > 0 && oppositeOf(says) ? [{ slot, at, says }] : [])),
    );
    for (const { slot, at, says } of ways.slice(0, MAX_RIVALS)) {
      const rival = await this.run({ steps, choices: new Map(choices).set(slot, at) });
      if (!rival.fault) yield { rival, usual: oppositeOf(says) };
    }
  }

  /**
   * The usual value without which a refusal or a blank result would not come about.
   * @param {Run} run
   * @param {number[]} gained
   * @param {Told} told
   */
  async causeOf(run, gained, told) {
    const { subject } = this;
    for await (const { rival, usual } of this.rivals(run)) {
      if (subject.isBlank?.(rival) || (!subject.isBlank?.(run) && gained.every((it) => rival.marks.includes(it))))
        continue;
      const its = subject.tell(rival, [], await this.simpler(rival));
      if (its && (!isNegative(its) || (told.verb === "call" && its.verb !== "call"))) return usual;
    }
    return undefined;
  }

  /**
   * A run that gains as much, and leaves out a way that another test is about.
   * @param {Run} run
   * @param {number[]} gained
   * @param {number[]} taken
   */
  async apartFrom(run, gained, taken) {
    for await (const { rival } of this.rivals(run)) {
      const isApart = taken.some((it) => run.marks.includes(it) && !rival.marks.includes(it));
      const shows = this.subject.gist(rival) !== this.subject.gist(run);
      if (isApart && shows && gained.every((it) => rival.marks.includes(it))) return rival;
    }
    return undefined;
  }

  /**
   * What a run has set going may show only once time has passed. A timer that runs without its steps is not its doing.
   * @param {Run} run
   */
  async afterWaiting(run) {
    const { subject } = this;
    const { choices, steps } = run.scene;
    const waitOf = (/** @type {Run} */ it) => (it.fault ? undefined : subject.next?.(it).find((step) => step.isWait));
    const wait = steps.some((it) => it.isWait || it.isLast) ? undefined : waitOf(run);
    if (!wait || (steps.length > 0 && waitOf(await this.run({ choices, steps: [] }))?.says === wait.says))
      return undefined;
    const later = await this.run({ choices, steps: [...steps, wait] });
    return !later.fault && subject.gist(later) !== subject.gist(run) ? later : undefined;
  }

  /**
   * The simplest runs that take the wanted ways, which then are wanted no more. Each condition of one must show in its result.
   * @param {Set<number>} wanted
   * @param {(mark: number) => boolean} isStatement
   * @returns {Promise<Pick[]>}
   */
  async choose(wanted, isStatement) {
    const { subject } = this;
    /** @param {Run} run */
    const gain = (run) => run.marks.filter((it) => wanted.has(it));
    const runs = [...this.runs.values()].filter((it) => !it.fault);
    const cost = subject.cost ?? (() => 0);
    // As on an empty store. It is a test only of what no fuller case runs, and only beside one.
    const isHollow = (/** @type {Run} */ run) => run.scene.choices.size === 0 && Boolean(subject.isBlank?.(run));
    /** @type {(run: Run) => string | undefined} */
    const askedBy = ({ scene: { steps } }) => steps.find((it) => it.isLast)?.says;
    runs.sort(
      (a, b) =>
        Number(isHollow(a)) - Number(isHollow(b)) ||
        sizeOf(a.scene) - sizeOf(b.scene) ||
        gain(b).length - gain(a).length ||
        cost(a) - cost(b),
    );
    /** @type {Pick[]} */
    const picks = [];
    for (let run of runs) {
      if (gain(run).length === 0 || !this.theatre.hasTime()) continue;
      if (isHollow(run) && runs.every((it) => askedBy(it) !== askedBy(run) || subject.isBlank?.(it))) continue;
      let others = await this.simpler(run);
      const gained = gain(run);
      const saids = [...run.scene.choices].map(([slot, at]) => slot[at].says ?? "");
      const isIdle = (/** @type {Run} */ other, /** @type {number} */ at) => {
        const lost = gained.filter((it) => !other.marks.includes(it));
        if (other.fault || (OTHER_WAY.test(saids[at]) && lost.some(isStatement))) return false;
        return subject.gist(other) === subject.gist(run) || (lost.length === 0 && ODD.test(saids[at]));
      };
      if (others.some(isIdle)) continue;
      const unfelt = saids.filter((_, at) => !others[at].fault && subject.gist(others[at]) === subject.gist(run));
      const aside = unfelt.find((it) => it.endsWith("is a function"));
      const taken = picks.flatMap((it) => it.gained);
      const apart = aside && (await this.apartFrom(run, gained, taken));
      if (apart) [run, others] = [apart, await this.simpler(apart)];
      const later = !apart && gained.some(isStatement) ? await this.afterWaiting(run) : undefined;
      if (later) [run, others] = [later, [...others, run]];
      const told = subject.tell(run, [], others);
      if (!told || NONSENSE.test(told.lines.join("\n"))) continue;
      const isUnexplained = isHollow(run) || (isNegative(told) && !apart && unfelt.length === saids.length);
      const cause = isUnexplained ? await this.causeOf(run, gained, told) : undefined;
      picks.push({ subject, run, others, gained: gain(run), cause, aside });
      for (const it of run.marks) wanted.delete(it);
    }
    return picks;
  }
}

module.exports = { Search };

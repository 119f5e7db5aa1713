// Chooses what a test of a scene checks: what tells it apart from the scenes that lack a part of it.
"use strict";

const { FETCH, methodIn } = require("./tw-fetch.cjs");

/** @typedef {import("./tw-screen.cjs").Fact} Fact */
/** @typedef {import("./tw-search.cjs").Run} Run */
/** @typedef {import("./tw-shapes.cjs").Shape} Shape */

const MAX_FACTS = 4;
const MAX_ALERT = 60;

/** @type {(list: Fact[], fact: Fact) => boolean} */
const holds = (list, fact) => list.some((it) => it.key === fact.key && it.value === fact.value);

/** @param {Fact[]} facts */
const gistOf = (facts) =>
  JSON.stringify(facts.filter((it) => !/\.(id|\w+At)$/.test(it.key)).map((it) => [it.key, it.value]));

/**
 * How a title says a stub's calls.
 * @type {(stub: string, calls: Shape[][]) => Pick<Fact, "verb" | "rest" | "request">}
 */
function saying(stub, [first]) {
  if (stub === "window.alert" && String(first).length < MAX_ALERT) return { verb: "alert", rest: String(first) };
  if (stub !== FETCH) return { verb: "call", rest: stub, ...(/\.(get|fetch)\w*$/.test(stub) && { request: "read" }) };
  const method = methodIn(JSON.stringify(first));
  return { verb: "send", rest: `a ${method} request`, request: method === "GET" ? "read" : "write" };
}

class Teller {
  /**
   * @param {import("./tw-kit.cjs").Kit} kit
   * @param {(seen: any) => Fact[]} facts Of what can be seen at one moment.
   * @param {(run: Run) => import("./tw-search.cjs").Step | undefined} lastOf
   */
  constructor(kit, facts, lastOf) {
    this.kit = kit;
    this.facts = facts;
    this.lastOf = lastOf;
  }

  /**
   * What can be seen, and the calls that the last step has made.
   * @param {Run} run
   * @param {"now" | "later"} moment
   * @returns {Fact[]}
   */
  at({ seen }, moment) {
    const { kit } = this;
    const calls = Object.entries(seen.calls[moment]).flatMap(([stub, made]) => {
      const from = seen.before ? seen.calls.before[stub].length : 0;
      if (made.length === from)
        return from > 0 ? { key: stub, value: "", verb: "", rest: "", lines: [], of: "nothing" } : [];
      /** @type {Fact} */
      const fact = {
        key: stub,
        value: JSON.stringify(made.slice(from)),
        ...saying(stub, made.slice(from)),
        lines: kit.called(stub, made, from),
      };
      const lacking = { key: `no ${stub}`, value: "", verb: "skip", rest: stub, lines: kit.called(stub, []) };
      return stub.includes(".") ? fact : { ...fact, lacking };
    });
    // What was fetched is shown by the page, and what was sent only by the call.
    const isRead = (/** @type {Fact} */ it) => it.request === "read";
    return [...calls.filter((it) => !isRead(it)), ...this.facts(seen[moment]), ...calls.filter(isRead)];
  }

  /** @param {Run} run @returns {Fact[]} */
  allIn(run) {
    const { answer } = run.seen;
    if (answer === "undefined") return this.at(run, "later");
    const rest = `${answer} from ${run.scene.steps.at(-1)?.says}`;
    return [{ key: "answer", value: answer, verb: "give", rest, lines: this.kit.equal("answer", answer) }];
  }

  /** @param {Run} run */
  gist(run) {
    return gistOf(this.allIn(run));
  }

  /** What the last step has brought about, and what it has ended. @param {Run} run */
  effectOf(run) {
    const [before, after] = [run.seen.before ? this.facts(run.seen.before) : [], this.allIn(run)];
    const ended = before.filter((it) => !holds(after, it)).map((it) => ({ ...it, key: `no ${it.key}` }));
    return [...after.filter((it) => it.verb && !holds(before, it)), ...ended];
  }

  /** Whether its last step does no more than send a request. @param {Run} run */
  onlySends(run) {
    return Boolean(run.seen.before) && this.effectOf(run).every((it) => it.request);
  }

  /**
   * Whether its last step does just the same without one of its conditions, or, if it has none, without an earlier step.
   * @type {(run: Run, others: Run[]) => boolean}
   */
  isIdle(run, others) {
    const { conditions } = run.script;
    // Another way to give the same thing is meant to change nothing.
    if (conditions.some((it) => it.endsWith("is a function"))) return false;
    const rivals = conditions.length > 0 ? others.slice(0, run.scene.choices.size) : others;
    const alike = rivals.filter((it) => !it.fault && this.lastOf(it)?.says === this.lastOf(run)?.says);
    return alike.some((it) => gistOf(this.effectOf(it)) === gistOf(this.effectOf(run)));
  }

  /** @type {(run: Run, again: Run[], others: Run[]) => Fact[]} */
  choose(run, again, others) {
    const { seen, scene, script } = run;
    if (this.isIdle(run, others)) return [];
    const [own, reruns] = [this.allIn(run), again.map((it) => this.allIn(it))];
    const before = seen.before ? this.facts(seen.before) : undefined;
    /** @param {Fact[]} list */
    const thingsIn = (list) => String(list.filter((it) => it.verb === "show" && !it.of).map((it) => it.key));
    // A store is looked into only for what the last step has done, and the page does not show.
    const isHidden = before && !this.lastOf(run)?.isSetUp && thingsIn(before) === thingsIn(own);
    const isSetUps = (/** @type {Fact} */ fact) => fact.request && this.lastOf(run)?.isSetUp;
    const now = own
      .filter((it) => !isSetUps(it))
      .filter(
        (fact) => (!fact.isShared || (isHidden && !holds(before, fact))) && reruns.every((it) => holds(it, fact)),
      );
    const conditions = scene.choices.size + scene.steps.filter((it) => it.isSetUp).length;
    const [varied, shorter] = [others.slice(0, conditions), others.slice(conditions)].map((runs) =>
      runs.filter((it) => !it.fault).map((it) => this.allIn(it)),
    );
    // First what the conditions change, and then what the last step does.
    const telling = [...varied, ...(before ? [before] : []), ...shorter].flatMap((other, at) => {
      const isGone = (/** @type {Fact} */ fact) =>
        !own.some((it) => it.key === fact.key) && !reruns.some((it) => holds(it, fact));
      const lost = other.filter(
        (fact) => fact.lacking && (!fact.of || now.some((it) => it.key === fact.of)) && isGone(fact),
      );
      const gained = now.filter(
        (it) => !holds(other, it) && (!it.of || other.some((its) => its.key === it.of) || it.isTelling),
      );
      const isNeeded = other === before || (gained.length === 0 && at < varied.length);
      const isUnlikeAll = (/** @type {Fact} */ fact) => own.every((it) => !fact.like?.test(it.rest.slice(1, -1)));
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
    const isSame = !before && others.every((it) => it.fault || this.gist(it) === this.gist(run));
    // Once something has come or gone, the attributes of other things are beside the point.
    const pointed = telling.filter(
      (it) => telling[0].of || !it.of || it.isTelling || !/^(set|give|style)$/.test(it.verb),
    );
    const chosen = [...new Map((isSame ? plain : pointed).map((it) => [it.key, it])).values()].slice(0, MAX_FACTS);
    // That something was fetched says nothing of a condition, unless that changes the request.
    if (isSame && script.conditions.length > 0 && chosen.every((it) => it.request)) return [];
    const stays = chosen.filter((it) => before && holds(before, it));
    if (stays.length === 0 || !this.onlySends(run) || this.lastOf(run)?.isWait) return chosen;
    // What stays as it was is worth a test only where it might have changed.
    if (others.slice(0, conditions).every((it) => it.fault || this.onlySends(it))) return [];
    return chosen.map((it) => (stays.includes(it) && /^(show|return)$/.test(it.verb) ? { ...it, verb: "keep" } : it));
  }
}

module.exports = { Teller, holds };

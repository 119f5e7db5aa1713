// Tests of one route of Express: first a request that it accepts, and then variations of that.
"use strict";

const { answerIn, causeIn, checksOf, contentOf, gistOf, narrowedTo } = require("./tw-answers.cjs");
const { Requests } = require("./tw-requests.cjs");
const { nounOf } = require("./tw-routes.cjs");
const { UNKNOWN_ID } = require("./tw-scalars.cjs");
const { byName, fixed, oneOf } = require("./tw-script.cjs");
const { isBlank, leaves } = require("./tw-shapes.cjs");
const { REACHES_OUT, Spies } = require("./tw-spies.cjs");

/** @typedef {import("./tw-routes.cjs").Route} Route */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {import("./tw-search.cjs").Run} Run */
/** @typedef {import("./tw-search.cjs").Subject} Subject */
/** @typedef {(script: Script) => string} Links */
/** @typedef {{ play: (probe: Subject["probe"]) => Promise<Run>, renew: () => void }} Rehearsal */
/**
 * @typedef {object} Setting
 * @property {string} client
 * @property {string[]} top What the client needs at the top of its file.
 * @property {import("./tw-habits.cjs").Habits} habits
 * @property {import("./tw-examples.cjs").Examples} examples
 * @property {Route | undefined} maker The route that creates what this one is about.
 * @property {number} turn
 */

const INVALID = [400, 422];

/** @param {Run} run */
const isAccepted = (run) => !run.fault && run.seen.status < 400;

class Endpoint {
  /** @type {{ links: Links, place: string } | undefined} How a record is made, and where the answer has its id. */
  record;
  /** A request that was accepted is refused if it is sent again. */
  isSingleUse = false;
  /** Its real services are out of reach. */
  hasStandIns = false;
  /** @type {WeakMap<Script, { request: string, reading?: string }>} */
  written = new WeakMap();

  /**
   * @param {import("./tw-values.cjs").Values} values
   * @param {Route} route
   * @param {Setting} setting
   */
  constructor(values, route, setting) {
    const { home } = values;
    this.values = values;
    this.route = route;
    this.setting = setting;
    this.handler = route.functions.at(-1) ?? route.handlers[0];
    this.credentials = setting.habits.credentialsFor(route, home);
    this.requests = new Requests(values, route, this.credentials);
    this.links = this.requests.links();
    this.spies = new Spies(values, this.handler);
    this.doubles = this.spies.failures();
    this.names = [...route.path.matchAll(/:(\w+)/g)].map((it) => it[1]);
    this.parameters = this.names.map((name) => this.parameter(name));
    this.response = /\b(const|let) res = /.test(home.file.text) ? "res" : "response";
    this.noun = nounOf(route);
    /** A list shows more once it has a record in it. */
    this.filling = oneOf([{ value: fixed(undefined) }, { value: (script) => this.create(script), says: "" }]);
  }

  /**
   * @param {string} name
   * @returns {Value}
   */
  parameter(name) {
    const { samples } = this.values;
    const { use, rule } = this.requests.known("params").get(name) ?? {};
    const isId = /id$/i.test(name);
    const isNumber = (rule?.kind ?? use?.kind) === "number";
    const plain = isId ? "1" : isNumber ? samples.numbers(name)[0] : samples.texts(name)[0];
    const [usual, ...others] = [...(rule?.values ?? (isId ? [] : (use?.edges ?? []))), rule?.sample ?? plain].map(
      String,
    );
    /** @type {Value} */
    const created = (script) => {
      if (!this.record || !isId || name !== this.names[0]) return usual;
      return `\${${this.create(script)}${this.record.place}}`;
    };
    const noun = rule?.noun ?? (isNumber ? "a number" : isId ? "well formed" : undefined);
    return oneOf([
      { value: created },
      ...others.map((it) => ({ value: fixed(it), says: `${name} is ${it}` })),
      { value: fixed(rule?.sample ?? (isId ? UNKNOWN_ID : "unknown")), says: `the ${name} is unknown` },
      ...(noun ? [{ value: fixed("abc"), says: `the ${name} is not ${noun}` }] : []),
    ]);
  }

  /** Makes a record, and returns the variable that has the response. @param {Script} script */
  create(script) {
    const { maker } = this.setting;
    return maker && this.record && script.declare("created", this.request(maker, this.record.links, script.usual()));
  }

  /** @type {(route: Route, links: Links, script: Script, path?: string) => string} */
  request({ method, path: own }, links, script, path = JSON.stringify(own)) {
    return `await ${this.setting.client}.${method}(${path})${links(script)}`;
  }

  /** @param {Script} script */
  probe(script) {
    const { route, response, setting } = this;
    for (const it of setting.top) script.top.add(it);
    if (this.record && this.names.length === 0 && !this.hasStandIns) this.filling(script);
    const filled = route.path.replace(/:(\w+)\??/g, (_, name) => {
      const text = String(this.parameters[this.names.indexOf(name)](script));
      return text.startsWith("${") ? text : encodeURIComponent(text);
    });
    const path = filled.includes("${") ? `\`${filled}\`` : JSON.stringify(filled);
    const request = this.request(route, this.links, script, path);
    const spied = this.doubles.flatMap((it) => it(script) ?? []);
    // What a change or a deletion has done shows in the record.
    const isReadable = route.method !== "get" && filled.includes("${") && route.siblings.includes("get");
    const reading = isReadable ? `await ${setting.client}.get(${path})${this.requests.credentials ?? ""}` : undefined;
    this.written.set(script, { request, reading });
    return `${[...script.top, ...script.lines].join("\n")}
      const ${response} = ${request};
      const twSeen = { ...${answerIn(response)}, calls: tw.calls(${byName(spied)}) };
      ${reading ? `await tw.aside(async () => { const twRead = ${reading}; twSeen.read = ${answerIn("twRead")}; });` : ""}
      return twSeen;`;
  }

  /**
   * The bodies to try for a route: the project's own examples, and then one that is made up.
   * @param {Requests} requests
   * @param {string} [former] The request that made the record, which a change must differ from.
   */
  drafts(requests, former) {
    const { habits, examples, turn, maker } = this.setting;
    const { home } = this.values;
    const sent = habits.sent.flatMap((it) => (it.route === requests.route && it.body) || []);
    const fitting = requests.fitting(examples.among(sent, (it) => home.isShared(it)));
    const novel = fitting.filter((it) => !former || [...it.values()].some((text) => !former.includes(text)));
    return [...novel, undefined].map((it) => requests.links(it, Boolean(former), maker ? turn : 0));
  }

  /**
   * Finds a request that makes a record, if another route does that.
   * @param {Rehearsal} rehearsal
   * @returns {Promise<string | undefined>} Its source.
   */
  async findRecord({ play, renew }) {
    const { maker, habits, top } = this.setting;
    if (!maker) return undefined;
    for (const links of this.drafts(new Requests(this.values, maker, habits.credentialsFor(maker, this.values.home)))) {
      let source = "";
      /** @param {Script} script */
      const probe = (script) => {
        const request = this.request(maker, links, script);
        source = [...script.top, request].join();
        return `${[...top, ...script.top, ...script.lines].join("\n")} const created = ${request}; return ${answerIn("created")};`;
      };
      const run = await play(probe);
      const places = isAccepted(run) ? leaves(run.seen.body, ".body").map(([place]) => place) : [];
      const ids = places.filter((it) => /\._?id$/.test(it) || (it === ".body" && /^\d+$/.test(run.seen.body)));
      if (ids.length === 0) continue;
      this.record = { links, place: ids.sort((a, b) => a.length - b.length)[0] };
      this.isSingleUse = !isAccepted(await play(probe));
      if (this.leavesTraces()) renew();
      return source;
    }
    return undefined;
  }

  /** What a file's hooks have prepared is made again only by starting its runner again, which is too slow to do without need. */
  leavesTraces() {
    return !this.values.home.isPrepared || this.isSingleUse;
  }

  /** @param {Rehearsal} rehearsal */
  async prepare(rehearsal) {
    const former = await this.findRecord(rehearsal);
    const attempt = () => rehearsal.play((script) => this.probe(script));
    const standIns = this.spies.standIns();
    for (const links of this.drafts(this.requests, former)) {
      this.links = links;
      let run = await attempt();
      if (REACHES_OUT.test(run.fault ?? "") && standIns.length > 0 && !this.hasStandIns) {
        [this.doubles, this.hasStandIns] = [standIns, true];
        run = await attempt();
      }
      const isGood = isAccepted(run);
      if (isGood && this.route.method !== "get") this.isSingleUse ||= !isAccepted(await attempt());
      const tidy = () => this.writes(run) && this.leavesTraces() && rehearsal.renew();
      tidy();
      if (!isGood) continue;
      // Middleware may only validate, and then a test need not sign in.
      const { credentials } = this.requests;
      this.requests.credentials = undefined;
      const stranger = credentials && (await attempt());
      if (stranger && (stranger.fault || gistOf(stranger.seen) !== gistOf(run.seen)))
        this.requests.credentials = credentials;
      if (stranger) tidy();
      return;
    }
  }

  /**
   * Whether an answer is one that the code means to give to this very request.
   * @param {Run} run
   * @param {Run[]} others
   */
  isMeant({ seen, script }, others) {
    // A crash is nothing to pin, and neither is a page that Express makes up for one.
    if (seen.status >= 400 && /^"<!DOCTYPE html>/.test(seen.text)) return false;
    if (seen.status >= 400 && typeof seen.text === "object" && seen.body === "undefined") return false;
    if (seen.status >= 500)
      return (
        script.conditions.some((it) => / (fails( with .*)?|returns ".*")$/.test(it)) &&
        others.every((it) => !(it.seen?.status >= 500))
      );
    if (!INVALID.includes(seen.status)) return true;
    // A refusal of made-up values shows only that they were made up.
    if (others.length === 0)
      return !/\.(send|query)\(/.test(String(this.written.get(script)?.request)) && this.names.length === 0;
    return others.every((it) => it.fault || it.seen.status !== seen.status);
  }

  /** @type {Subject["tell"]} */
  tell(run, again, others) {
    const { kit } = this.values;
    const { seen, script } = run;
    const { route, response, noun } = this;
    if (!this.isMeant(run, others) || again.some((it) => it.seen.status !== seen.status)) return undefined;
    const { request, reading } = this.written.get(script) ?? {};
    const isFilled = this.names.length === 0 && script.lines.some((it) => it.startsWith("const created"));
    const made = [...script.top, ...script.lines].join();
    const answers = [run, ...again].map((it) =>
      isFilled ? { ...it.seen, body: narrowedTo(made, it.seen.body) } : it.seen,
    );
    const isNew = !this.hasStandIns && (isFilled || route.method === "post" || Boolean(request?.includes("${")));
    const { lines: checks, shape } = checksOf(kit, response, answers, isNew);
    const calls = Object.entries(seen.status < 400 ? seen.calls : {}).filter(
      ([callee, its]) =>
        its[0]?.length > 0 && again.every((it) => JSON.stringify(it.seen.calls[callee]) === JSON.stringify(its)),
    );
    const lines = [
      ...script.lines,
      "",
      `const ${response} = ${request};`,
      "",
      ...checks,
      ...calls.flatMap((it) => kit.called(...it)),
    ];
    if (seen.status >= 300 && seen.status < 400 && seen.location)
      return { verb: "redirect", rest: `to ${seen.location}`, lines };
    const isGone = route.method === "delete" && seen.read?.status === 404;
    const isChanged = /^(put|patch)$/.test(route.method) && seen.read?.status === 200 && !shape;
    if (seen.status < 300 && (isGone || isChanged) && answers.every((it) => it.read?.status === seen.read.status)) {
      const read = checksOf(
        kit,
        "after",
        answers.map((it) => it.read),
        true,
      ).lines;
      lines.push(`const after = ${reading};`, ...(isGone ? read.slice(0, 1) : read));
      return { verb: isGone ? "delete" : "update", rest: `the ${noun || "record"}`, lines };
    }
    if (isFilled && seen.status < 300) return { verb: "list", rest: `a ${noun || "record"} that was created`, lines };
    const cause = shape && script.conditions.length === 0 && causeIn(shape);
    const detail = seen.status < 400 ? contentOf(shape, noun) : cause ? ` and ${cause}` : "";
    return { verb: "respond", rest: `with ${seen.status}${detail}`, lines };
  }

  /** @param {Run} run */
  writes({ seen, script }) {
    const creates = script.lines.some((it) => it.startsWith("const created"));
    return !this.hasStandIns && (creates || (this.route.method !== "get" && !(seen?.status >= 400)));
  }

  /** @returns {Omit<Subject, "function" | "suite">} */
  subject() {
    return {
      node: this.handler,
      prepare: (theatre) => this.prepare({ play: (probe) => theatre.play({ probe }), renew: () => theatre.renew() }),
      probe: (script) => this.probe(script),
      gist: ({ seen }) => gistOf(seen),
      isBlank: ({ seen }) => this.route.method === "get" && seen.status < 400 && isBlank(seen.body),
      // Of two ways to one refusal, the better needs no spy and has less to say.
      cost: ({ seen, script }) =>
        (script.surroundings.has("spies") ? 1e6 : 0) + (seen.status >= 400 ? gistOf(seen).length : 0),
      spoils: (run) => this.writes(run) && this.leavesTraces(),
      tell: (...runs) => this.tell(...runs),
    };
  }
}

module.exports = { Endpoint };

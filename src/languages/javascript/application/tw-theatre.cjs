// Sends scenes to a guest of the project's runner.
"use strict";

const path = require("path");

const { Guest } = require("../explore/tw-host.cjs");
const { Script } = require("./tw-script.cjs");
const { ts } = require("./tw-syntax.cjs");

/** @typedef {import("./tw-search.cjs").Run} Run */

/** Each scene takes one of the guest's tests, so that the project's hooks run around it. */
const TESTS = 1500;
const MAX_STARTS = 4;
/** A scene has its own, shorter limit. This one is for a loop that never yields, and for loading the application. */
const PATIENCE = 90_000;
/** Counted budgets do not bound an application that is slow. */
const ENDS = Date.now() + 420_000;
const OPTIONS = {
  jsx: ts.JsxEmit.React,
  jsxFactory: "twReact.createElement",
  jsxFragmentFactory: "twReact.Fragment",
  target: ts.ScriptTarget.ES2020,
};

class Theatre {
  /** @type {Guest | undefined} */
  guest;
  starts = 0;
  played = 0;
  isSpoilt = false;
  /** Why no scene can be played. */
  failure = "";

  /**
   * @param {import("./tw-kit.cjs").Kit} kit
   * @param {{ prelude: string, resets: boolean, env?: Record<string, string> }} setting
   */
  constructor(kit, setting) {
    this.kit = kit;
    this.home = kit.home;
    this.setting = setting;
  }

  hasTime() {
    return !this.failure && Date.now() < ENDS;
  }

  /** @param {unknown} message */
  async ask(message) {
    const { home, setting } = this;
    if (this.played++ % TESTS === 0 || !this.guest) {
      await this.close();
      const prelude = [home.environment, setting.prelude].join("\n");
      const visit = {
        home: home.path,
        script: path.join(__dirname, "tw-stage.cjs"),
        tests: TESTS,
        isModule: home.isModule,
        prelude,
        locals: [...home.locals],
        env: setting.env,
      };
      [this.guest, this.played] = [new Guest(home.project.order.host, visit), 1];
    }
    const { guest } = this;
    const timer = setTimeout(() => guest.stop(), PATIENCE);
    const reply = await guest.ask(message);
    clearTimeout(timer);
    if (reply) return reply;
    const cause = await guest.failure();
    if (this.played === 1 || ++this.starts >= MAX_STARTS) this.failure = cause;
    this.guest = undefined;
    return { fault: `it stops its test runner: ${cause}`, marks: [] };
  }

  /**
   * @param {Pick<import("./tw-search.cjs").Subject, "probe" | "spoils">} subject
   * @param {import("./tw-search.cjs").Scene} scene
   * @returns {Promise<Run>}
   */
  async play(subject, scene = { choices: new Map(), steps: [] }) {
    const { home } = this;
    const script = new Script(
      scene.choices,
      scene.unused ?? new Set(),
      (name) => home.origins.has(name) || home.own.has(name) || home.locals.has(name),
    );
    const probe = subject.probe(script, scene.steps);
    if (this.failure) return { scene, script, marks: [], fault: this.failure };
    const { kept, before, after } = this.kit.surroundings(script.surroundings);
    const source = `${kept} ${before} try { ${probe} } finally { ${after} }`;
    const { outputText } = ts.transpileModule(`async function scene() { ${source} }`, {
      fileName: "scene.tsx",
      compilerOptions: OPTIONS,
    });
    const own = { twReact: { from: "react", member: "*" }, twLibrary: { from: "@testing-library/react", member: "*" } };
    const imports = [
      ...home.importsFor(outputText),
      ...Object.entries(own).filter(([name]) => outputText.includes(name)),
    ];
    // Loading its modules again would undo what the file's hooks have prepared.
    if (this.isSpoilt && home.isPrepared) await this.close();
    const isFresh = this.isSpoilt && !home.isPrepared;
    const reply = await this.ask({ imports, code: `${outputText}\nreturn scene();`, isFresh });
    const run = { scene, script, ...reply };
    this.isSpoilt = this.setting.resets && Boolean(subject.spoils?.(run));
    return run;
  }

  /** The next scene must not find what the last ones have left. */
  renew() {
    this.isSpoilt = true;
  }

  async close() {
    await this.guest?.stop();
    this.guest = undefined;
  }
}

module.exports = { Theatre };

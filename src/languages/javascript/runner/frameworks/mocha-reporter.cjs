// A mocha reporter that writes each test's outcome as JSON to the file TW_LOOP_RESULTS.
"use strict";

// Taken now, because a test may replace them.
const { writeFileSync } = require("fs");
const { stringify } = JSON;
const results = String(process.env.TW_LOOP_RESULTS);

/**
 * @typedef {{name?: string, message?: string, stack?: string, code?: string}} Thrown
 * @typedef {{tests: Runnable[], suites: Suite[]}} Suite
 * @typedef {{type: string, file?: string, state?: string, pending?: boolean, parent: Suite,
 *   ctx?: {currentTest?: Runnable}, titlePath(): string[]}} Runnable
 * @typedef {{on(event: string, listener: (test: Runnable, error: Thrown) => void): void}} Runner
 */

/** @param {Thrown} error */
function describe(error) {
  const frames = String(error.stack).split("\n").filter((line) => /^\s+at /.test(line));
  return [`${error.name || "Error"}: ${error.message}`, ...frames].join("\n");
}

/**
 * @param {Suite} suite
 * @returns {Runnable[]}
 */
function testsBelow(suite) {
  return suite.tests.concat(...suite.suites.map(testsBelow));
}

/** @param {Runner} runner */
function Reporter(runner) {
  /** @type {Map<Runnable, object>} */
  const outcomes = new Map();
  /** @type {string | undefined} */
  let stray;

  /**
   * @param {Runnable} test
   * @param {object} outcome
   */
  const record = (test, outcome) =>
    outcomes.set(test, { file: test.file || "", titles: test.titlePath(), ...outcome });

  writeFileSync(results, "");
  runner.on("pass", (test) => record(test, { state: "passed" }));
  runner.on("pending", (test) => record(test, { state: "skipped" }));
  runner.on("fail", (failed, thrown) => {
    const error = describe(thrown);
    if (failed.type === "test") {
      record(failed, { state: "failed", error });
    } else if (failed.type === "hook") {
      // mocha reports the hook, and says nothing of the tests that it kept from running.
      const below = testsBelow(failed.parent);
      const unrun = below.filter((test) => !outcomes.has(test));
      const current = failed.ctx && failed.ctx.currentTest;
      for (const test of unrun.concat(current || (unrun.length > 0 ? [] : below))) {
        record(test, { state: "failed", error, inHook: true });
      }
    } else {
      stray = error;
    }
  });
  runner.on("end", () => writeFileSync(results, stringify({ tests: [...outcomes.values()], stray })));
}

module.exports = Reporter;

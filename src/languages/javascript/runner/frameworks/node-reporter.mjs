// A node:test reporter that gives each test's outcome as JSON.

/**
 * @typedef {{name?: string, message?: string, stack?: string, cause?: unknown,
 *   failureType?: string}} Thrown
 * @typedef {{name: string, nesting: number, file?: string, skip?: unknown, todo?: unknown,
 *   expectFailure?: unknown, message?: string, details?: {type?: string, error?: Thrown}}} Data
 * @typedef {{file: string, titles: string[], state: string, error?: string,
 *   inHook?: boolean}} Outcome
 */

/** @param {Thrown} failure Node's own error, whose cause is what the test threw. */
function describe(failure) {
  if (failure.failureType === "testTimeoutFailure" || failure.failureType === "cancelledByParent") {
    return String(failure.message);
  }
  const thrown = /** @type {Thrown | undefined} */ (failure.cause);
  if (!thrown || !thrown.stack) {
    return `thrown: ${failure.message}`;
  }
  const frames = thrown.stack.split("\n").filter((line) => /^\s+at /.test(line));
  return [`${thrown.name}: ${thrown.message}`, ...frames].join("\n");
}

/** @param {AsyncIterable<{type: string, data: Data}>} events */
export default async function* report(events) {
  /** @type {Outcome[]} */
  const tests = [];
  /** @type {Outcome[]} */
  const files = [];
  /** @type {Map<string, string>} What each file's process wrote to standard error. */
  const printed = new Map();
  /** @type {{name: string, firstChild: number}[]} The tests and suites that have started. */
  const open = [];

  for await (const { type, data } of events) {
    const file = data.file ?? "";
    if (type === "test:stderr") {
      printed.set(file, ((printed.get(file) ?? "") + data.message).slice(-20000));
    } else if (type === "test:start") {
      open.splice(data.nesting, Infinity, { name: data.name, firstChild: tests.length });
    } else if (type === "test:pass" || type === "test:fail") {
      const failure = data.details?.error;
      const titles = open.slice(0, data.nesting).map(({ name }) => name).concat(data.name);
      const children = tests.slice(open[data.nesting]?.firstChild ?? tests.length);
      const state = data.skip || data.todo || data.expectFailure ? "skipped" : failure ? "failed" : "passed";
      const ownFailure = failure?.failureType === "subtestsFailed" ? undefined : failure;
      const error = ownFailure && describe(ownFailure);

      if (data.nesting === 0 && /\.[cm]?[jt]sx?$/.test(data.name) && file.endsWith(data.name.replace(/^\.\//, ""))) {
        files.push({ file, titles, state, error: printed.get(file) || failure?.message });
      } else if (data.details?.type !== "suite") {
        if (ownFailure || children.length === 0) {
          const inHook = failure?.failureType === "hookFailed";
          tests.push({ file, titles, state, error, inHook });
        }
      } else if (ownFailure && children.length === 0) {
        files.push({ file, titles, state, error });
      } else if (ownFailure) {
        // The suite's hook failed, and its tests say only that they were cancelled.
        for (const child of children.filter(({ state }) => state !== "skipped")) {
          Object.assign(child, { state, error, inHook: true });
        }
      }
    }
  }
  yield JSON.stringify({ tests, files });
}

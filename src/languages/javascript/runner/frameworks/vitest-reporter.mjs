// vitest reports a test that fails as expected as passed. Named before its JSON reporter, this
// one has such a test reported as skipped.

/**
 * @typedef {{fails?: boolean, result?: {state?: string}, tasks?: Task[]}} Task
 * @typedef {{state: {getFiles(): Task[]}}} Vitest
 */

/** @param {Task} task */
function mark(task) {
  if (task.fails && task.result?.state === "pass") {
    task.result.state = "skip";
  }
  task.tasks?.forEach(mark);
}

export default class Reporter {
  /** @type {Vitest | undefined} */
  vitest;

  /** @param {Vitest} vitest */
  onInit(vitest) {
    this.vitest = vitest;
  }

  onTestRunEnd() {
    this.vitest?.state.getFiles().forEach(mark);
  }

  // Its name before version 3.
  onFinished() {
    this.onTestRunEnd();
  }
}

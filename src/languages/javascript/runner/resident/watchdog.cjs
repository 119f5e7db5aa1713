// A thread that answers "hung" for the resident, once a run has had its share of processor time.
"use strict";

const { writeSync } = require("fs");
const { Worker, isMainThread, workerData } = require("worker_threads");
const { cpuUsage } = process;

const PAUSE_MS = 20;
/** The process's milliseconds of processor time at which the run is given up, or 0; -1 once it has been. */
const deadline = new Int32Array(isMainThread ? new SharedArrayBuffer(4) : workerData);
let isStarted = false;

function busyMs() {
  const { user, system } = cpuUsage();
  return (user + system) / 1000;
}

/**
 * Returns whether the last run was given up.
 * @param {number | null} seconds From now. `null` ends the watch.
 */
exports.watch = (seconds) => {
  if (seconds && !isStarted) {
    isStarted = true;
    // Without the project's loaders, which would run in it too.
    new Worker(__filename, { workerData: deadline.buffer, execArgv: [], env: {} }).unref();
  }
  return Atomics.exchange(deadline, 0, seconds ? busyMs() + seconds * 1000 : 0) < 0;
};

if (!isMainThread) {
  let limit;
  do {
    Atomics.wait(deadline, 0, Atomics.load(deadline, 0), PAUSE_MS);
    limit = Atomics.load(deadline, 0);
  } while (limit === 0 || busyMs() < limit || Atomics.compareExchange(deadline, 0, limit, -1) !== limit);
  writeSync(1, "hung\n");
}

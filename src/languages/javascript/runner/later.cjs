// Moves this process to a later date and another host, for a rerun that shows what a test leans on.
"use strict";

const { syncBuiltinESMExports } = require("node:module");
const os = require("node:os");
const vm = require("node:vm");

/**
 * It also runs as text in other contexts, so it uses nothing around it.
 * @param {number} milliseconds
 */
function moveClock(milliseconds) {
  const real = Date.now;
  const now = () => real() + milliseconds;
  Date.now = now;
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (type, args, target) => Reflect.construct(type, args.length > 0 ? args : [now()], target),
    apply: (type) => String(new type(now())),
  });
}

const milliseconds = Number(process.env.TW_LOOP_DAYS_LATER ?? 0) * 86_400_000;
if (milliseconds) {
  moveClock(milliseconds);
  // Jest and jsdom give each test file a context, with a `Date` of its own.
  vm.createContext = new Proxy(vm.createContext, {
    apply: (...call) => {
      const context = /** @type {vm.Context} */ (Reflect.apply(...call));
      vm.runInContext(`(${moveClock})(${milliseconds})`, context);
      return context;
    },
  });
  os.hostname = () => "localhost";
  syncBuiltinESMExports();
}

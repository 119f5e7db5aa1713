// Spies on the services and models that a route's handler imports: to make one fail, or to keep all from a database.
"use strict";

const { importsOf } = require("./tw-home.cjs");
const { fixed, oneOf } = require("./tw-script.cjs");
const { FAILURE } = require("./tw-stand-ins.cjs");
const { all, ts } = require("./tw-syntax.cjs");
const { Use } = require("./tw-uses.cjs");

/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */

class Spies {
  /**
   * @param {import("./tw-values.cjs").Values} values
   * @param {import("typescript").Node} handler
   */
  constructor(values, handler) {
    const { kit, home, project, follower } = values;
    const file = handler.getSourceFile();
    this.values = values;

    /** @type {Map<string, Use>} By the callee, as in `User.findById`. */
    this.calls = new Map();
    for (const { expression } of kit.hasSpies ? all(handler, ts.isCallExpression) : []) {
      const [, holder = ""] = /^(\w+)\.\w+$/.exec(expression.getText()) ?? [];
      const from = importsOf(file).get(holder)?.from;
      if (!from || !project.resolve(from, file.fileName) || /^log(ger)?$/i.test(holder) || !home.borrow(holder, file))
        continue;
      const use = this.calls.get(expression.getText()) ?? new Use();
      follower.follow(expression, use, 0);
      this.calls.set(expression.getText(), use);
    }
  }

  /**
   * @param {string} callee
   * @param {Value} stub
   * @returns {Value}
   */
  spy(callee, stub) {
    return (script) => {
      const [holder, method] = callee.split(".");
      script.lines.push(this.values.kit.spy(holder, method, String(stub(script))));
      script.surroundings.add("spies");
      return callee;
    };
  }

  /** Usually none, or else one call that fails in a way which the handler minds. */
  failures() {
    const { kit } = this.values;
    const options = [...this.calls].flatMap(([callee, { result }]) => {
      const returnsErrors = result?.classes.has("Error");
      if (!result || !(returnsErrors || result.isGuarded)) return [];
      const kinds = returnsErrors ? ["return", "resolve"] : ["throw", "reject"];
      return {
        value: this.spy(callee, fixed(kit.stub(kinds[Number(result.isAwaited)], FAILURE))),
        says: `${callee} fails`,
      };
    });
    return [oneOf([{ value: fixed(undefined) }, ...options])];
  }

  /** One for each call that is waited for. */
  standIns() {
    return [...this.calls]
      .filter(([, use]) => use.result?.isAwaited)
      .map(([callee, use]) => {
        const [holder, name] = callee.split(".");
        const want = { type: undefined, use, name, label: callee, holder, isLoose: true, depth: 1 };
        return this.spy(callee, this.values.standIns.method(want, use));
      });
  }
}

module.exports = { Spies };

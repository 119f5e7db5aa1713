// What a test can check of the value that a hook or a store has.
"use strict";

const { leaves } = require("./tw-shapes.cjs");
const { ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Type} Type */
/** @typedef {import("./tw-screen.cjs").Fact} Fact */
/** @typedef {import("./tw-values.cjs").Values} Values */

/**
 * Whether a test that reads this member compiles.
 * @type {(checker: import("typescript").TypeChecker, type: import("typescript").Type, keys: string[]) => boolean}
 */
function isDeclared(checker, type, [key, ...rest]) {
  if (key === undefined || type.flags & ts.TypeFlags.Any) return true;
  const member = type.getProperty(key);
  const inner = member ? checker.getTypeOfSymbol(member) : (type.getNumberIndexType() ?? type.getStringIndexType());
  return Boolean(inner && isDeclared(checker, inner, rest));
}

/**
 * @param {Values} values
 * @param {Type} type
 * @param {string} root The expression that has the value.
 * @param {import("./tw-shapes.cjs").Shape} shape
 * @returns {Fact[]}
 */
function factsOfState({ checker, home, kit }, type, root, shape) {
  // An id says least of what an item is.
  const isId = (/** @type {[string, string]} */ [place]) => Number(/\]\.(\w+I|_?i)d$/.test(place));
  return leaves(shape, root)
    .sort((a, b) => isId(a) - isId(b))
    .flatMap(([place, value]) => {
      const path = place.slice(root.length);
      const label = path.replace(/^\./, "").replace(/^\[0\]$/, "");
      if (home.isTyped && !isDeclared(checker, type, path.split(/[.[\]]+/).filter(Boolean))) return [];
      if (path === ".length" && JSON.stringify(shape).includes("Function")) return [];
      const count = place.endsWith(".length") && kit.hasMatchers;
      const lines = count ? [`expect(${place.slice(0, -7)}).toHaveLength(${value});`] : kit.equal(place, value);
      const rest = place.endsWith(".length")
        ? `${value === "0" ? "no" : value} ${value === "1" ? "item" : "items"} in ${label.slice(0, -7) || "its list"}`
        : label
          ? `${label} as ${value}`
          : value;
      return value === "undefined" ? [] : [{ key: place, value, verb: "return", rest, lines }];
    });
}

module.exports = { factsOfState };

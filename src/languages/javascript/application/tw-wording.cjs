// Words for titles: of lists, of results, and of what a method's name says that it does.
"use strict";

const { words } = require("./tw-samples.cjs");

/** @typedef {import("./tw-shapes.cjs").Shape} Shape */

const WRITES = /^(create|add|set|save|register|insert|push|put|update|start|open)/;
const READS = /^(get|find|list|has|count|is|size|total)(?!.*Create)/;

/** @param {string[]} items */
const listed = (items) => items.join(", ").replace(/, ([^,]*)$/, " and $1");

/**
 * What a result is, in the words of a title.
 * @param {Shape} shape
 * @returns {string}
 */
function described(shape) {
  const message = /^new Error\((".{1,60}")\)$/.exec(String(shape))?.[1];
  if (String(shape).startsWith("new Error(")) return message ? `the error ${message}` : "an error";
  if (typeof shape === "string")
    return /^[a-z][\w.]*$/i.test(shape) && !/^(true|false|null|undefined)$/.test(shape)
      ? `the ${shape.split(".").map(words).join("'s ")}`
      : shape.length > 30
        ? "the expected value"
        : shape;
  if ("items" in shape && shape.items.length === 1 && /^[a-z]\w+$/.test(String(shape.items[0])))
    return `a list with ${described(shape.items[0])}`;
  if ("items" in shape)
    return ["an empty list", "a list of one"][shape.items.length] ?? `a list of ${shape.items.length}`;
  const keys = "fields" in shape ? Object.keys(shape.fields) : [];
  const flag = keys.length === 1 && /^(true|false)$/.exec(String(Object(shape).fields[keys[0]]))?.[0];
  if (flag) return `${keys[0]} as ${flag}`;
  return keys.length === 0 ? "an empty object" : keys.length > 3 ? "" : `the ${listed(keys.map(words))}`;
}

module.exports = { READS, WRITES, described, listed };

// Results as they travel from a run to a test's text, and what two runs of one test have in common.
"use strict";

const { keyOf, objectText } = require("./tw-script.cjs");

/**
 * A text is source: a literal, or the name of one of the test's variables. `any` names the type of what varies.
 * `isPart` marks a list that may hold more.
 * @typedef {string | { any: string } | { items: Shape[], isPart?: boolean } | { fields: Fields, isInstance?: boolean }} Shape
 * @typedef {{ [name: string]: Shape }} Fields
 */

const MAX_DEPTH = 6;
const MAX_ITEMS = 30;
const MAX_TEXT = 200;
const FLEETING = /[\da-f-]{36}|\d{13}|\d\d:\d\d:[\d.]+Z|\$2[aby]\$[\w$./]{56}/g;

/**
 * @param {any} value
 * @param {Map<unknown, string>} [names] Objects that the test has a name for.
 * @returns {Shape}
 */
function shapeOf(value, names, depth = 0) {
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (typeof value === "string")
    return value.length > MAX_TEXT || value.includes(process.cwd()) ? { any: "String" } : JSON.stringify(value);
  if (typeof value === "function") return { any: "Function" };
  if (typeof value === "symbol" || typeof value === "bigint") return { any: tag };
  if (Object(value) !== value) return String(value);
  const name = names?.get(value);
  if (name) return name;
  if (tag === "Date") return Number.isNaN(+value) ? { any: "Date" } : `new Date("${value.toISOString()}")`;
  if (tag === "Error")
    return value.constructor.name === "Error" ? `new Error(${JSON.stringify(value.message)})` : { any: "Error" };
  const isEvent = "nativeEvent" in value || "$$typeof" in value;
  if (!["Array", "Object"].includes(tag) || isEvent || depth > MAX_DEPTH || Object.keys(value).length > MAX_ITEMS)
    return { any: tag === "Array" ? tag : "Object" };
  if (tag === "Array") return { items: Array.from(value, (it) => shapeOf(it, names, depth + 1)) };
  const fields = Object.entries(value).map(([key, it]) => [key, shapeOf(it, names, depth + 1)]);
  const isInstance = value.constructor?.name !== "Object";
  return { fields: Object.fromEntries(fields), ...(isInstance && { isInstance }) };
}

/** @param {Shape} shape */
function typeOf(shape) {
  if (typeof shape !== "string") return "any" in shape ? shape.any : "items" in shape ? "Array" : "Object";
  return /^"/.test(shape)
    ? "String"
    : /^-?\d/.test(shape)
      ? "Number"
      : /^(true|false)$/.test(shape)
        ? "Boolean"
        : /^new Date/.test(shape)
          ? "Date"
          : "Object";
}

/**
 * @param {Shape} one
 * @param {Shape | undefined} other
 * @returns {Shape}
 */
function common(one, other) {
  if (JSON.stringify(one) === JSON.stringify(other)) return one;
  if (typeof one === "object" && typeof other === "object") {
    if ("fields" in one && "fields" in other && String(Object.keys(one.fields)) === String(Object.keys(other.fields)))
      return {
        ...one,
        fields: Object.fromEntries(Object.entries(one.fields).map(([key, it]) => [key, common(it, other.fields[key])])),
      };
    if ("items" in one && "items" in other) {
      if (one.items.length === other.items.length)
        return { ...one, items: one.items.map((it, at) => common(it, other.items[at])) };
      const first = one.items[0] && other.items[0] && common(one.items[0], other.items[0]);
      if (first && leaves(first, "").length > 0) return { items: [first], isPart: true };
    }
  }
  return { any: typeOf(one) };
}

/**
 * With Jest's matchers for what varies.
 * @param {Shape} shape
 * @returns {string}
 */
function spell(shape) {
  if (typeof shape === "string") return shape;
  if ("any" in shape) return `expect.any(${shape.any})`;
  if ("fields" in shape) return objectText(Object.entries(shape.fields).map(([key, it]) => [key, spell(it)]));
  const list = `[${shape.items.map(spell).join(", ")}]`;
  return shape.isPart ? `expect.arrayContaining(${list})` : list;
}

/**
 * The steady parts of the value of the expression `place`, each with its own expression.
 * @param {Shape} shape
 * @param {string} place
 * @returns {[string, string][]}
 */
function leaves(shape, place) {
  if (typeof shape === "string") return [[place, shape]];
  if ("any" in shape) return [];
  if ("fields" in shape)
    return Object.entries(shape.fields).flatMap(([key, it]) =>
      leaves(it, keyOf(key) === key ? `${place}.${key}` : `${place}[${keyOf(key)}]`),
    );
  const items = shape.items.flatMap((it, at) => leaves(it, `${place}[${at}]`));
  /** @type {[string, string]} */
  const length = [`${place}.length`, String(shape.items.length)];
  return shape.isPart || (items.length === 0 && shape.items.length > 0 && place === "") ? items : [length, ...items];
}

/**
 * Whether a result has nothing in it: no item in any of its lists, or no value at all.
 * @param {Shape} shape
 * @returns {boolean}
 */
function isBlank(shape) {
  if (typeof shape === "string") return /^(0|""|null|false)$/.test(shape);
  if ("items" in shape) return shape.items.length === 0;
  if ("any" in shape) return false;
  const parts = Object.values(shape.fields);
  const lists = parts.filter((it) => typeof it === "object" && "items" in it);
  return parts.length === 0 || (lists.length > 0 && lists.every(isBlank) && !("id" in shape.fields));
}

/** The text of some results, less the ids, times and hashes that no two runs share. @param {unknown} results */
const steadyText = (results) => JSON.stringify(results).replace(FLEETING, "");

module.exports = { common, isBlank, leaves, shapeOf, spell, steadyText };

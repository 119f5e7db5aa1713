// What a test checks of a response, and how its title says that.
"use strict";

const { STATUS_CODES } = require("http");

const { common, leaves, spell, steadyText } = require("./tw-shapes.cjs");
const { described } = require("./tw-wording.cjs");

/** @typedef {import("./tw-shapes.cjs").Shape} Shape */
/** @typedef {{ status: number, location?: string, body: Shape, text: Shape }} Answer */

const ID = /^_?id$/;
const NAMED_STATUS = /\b(\w+)\.(OK|CREATED|NO_CONTENT|BAD_REQUEST|NOT_FOUND|UNAUTHORIZED)\b/;

/** Code for the `Answer` in a response. @param {string} response */
const answerIn = (response) =>
  `{ status: ${response}.status, location: ${response}.headers.location, body: tw.shape(/json/.test(${response}.type) ? ${response}.body : undefined), text: tw.shape(${response}.text) }`;

/**
 * An id that a store hands out depends on the tests that ran before.
 * @param {Shape} shape
 * @returns {Shape}
 */
function withoutIds(shape) {
  if (typeof shape === "string" || "any" in shape) return shape;
  if ("items" in shape) return { ...shape, items: shape.items.map(withoutIds) };
  const fields = Object.entries(shape.fields).map(([key, it]) => [
    key,
    ID.test(key) ? common(it, undefined) : withoutIds(it),
  ]);
  return { fields: Object.fromEntries(fields) };
}

/**
 * Only the item of a list that a request has made, since other tests may add theirs.
 * @param {string} request Its source.
 * @param {Shape} shape The list, or an object around it.
 * @returns {Shape}
 */
function narrowedTo(request, shape) {
  if (typeof shape === "string") return /^\d+$/.test(shape) ? common(shape, undefined) : shape;
  if ("any" in shape) return shape;
  if ("fields" in shape)
    return {
      fields: Object.fromEntries(Object.entries(shape.fields).map(([key, it]) => [key, narrowedTo(request, it)])),
    };
  const likeness = (/** @type {Shape} */ item) =>
    leaves(item, "").filter(([, text]) => request.includes(text.replace(/^"|"$/g, ""))).length;
  const best = [...shape.items].sort((a, b) => likeness(b) - likeness(a));
  return { items: best.slice(0, 1), isPart: best.length > 0 };
}

/** What tells two answers apart. @param {Answer} answer */
const gistOf = ({ status, location, body, text }) =>
  steadyText([
    status,
    location,
    body === "undefined" ? text : /^\d+$/.test(String(body)) && status === 201 ? "" : withoutIds(body),
  ]);

/** The message of a refusal. @param {Shape} shape */
const causeIn = (shape) =>
  leaves(shape, "").find(
    ([place, text]) => /^(\.(errors?|message|msg|default))*$/.test(place) && /^".{3,50}"$/.test(text),
  )?.[1];

/**
 * @param {import("./tw-kit.cjs").Kit} kit
 * @param {string} response Its variable.
 * @param {Answer[]} answers Of several runs.
 * @param {boolean} isNew It is about a record that the test has made.
 * @returns {{ lines: string[], shape?: Shape }} With what is steady in its body.
 */
function checksOf(kit, response, [first, ...again], isNew) {
  const { home } = kit;
  const { status, location } = first;
  const names = NAMED_STATUS.exec(home.file.text)?.[1];
  const named = names && home.own.has(names) && STATUS_CODES[status]?.toUpperCase().replace(/\W+/g, "_");
  const field = home.file.text.includes(".statusCode)") ? "statusCode" : "status";
  const lines = kit.equal(`${response}.${field}`, named ? `${names}.${named}` : String(status));
  if (status >= 300 && status < 400 && location)
    return { lines: [...lines, ...kit.equal(`${response}.headers.location`, JSON.stringify(location))] };
  const part = first.body === "undefined" ? "text" : "body";
  const steady = again.reduce((shape, it) => common(shape, it[part]), first[part]);
  // Express's own words for a status say nothing more.
  if (['""', "undefined", JSON.stringify(STATUS_CODES[status])].includes(String(steady))) return { lines };
  const shape = !isNew
    ? steady
    : status === 201 && /^\d+$/.test(String(steady))
      ? common(steady, undefined)
      : withoutIds(steady);
  const checks = kit.equal(`${response}.${part}`, shape);
  const hasOnlyTypes =
    checks.length === 0 && kit.hasMatchers && part === "body" && spell(shape) !== "expect.any(Object)";
  return {
    lines: [...lines, ...(hasOnlyTypes ? [`expect(${response}.body).toEqual(${spell(shape)});`] : checks)],
    shape,
  };
}

/**
 * What follows "responds with 200".
 * @param {Shape | undefined} shape
 * @param {string} noun What the route is about.
 */
function contentOf(shape, noun) {
  if (!shape || (typeof shape === "object" && "any" in shape)) return "";
  if (typeof shape === "string") return shape.length > 30 ? "" : ` and ${shape}`;
  if ("items" in shape) return shape.items.length > 0 ? " and a list" : " and an empty list";
  const isRecord = Object.keys(shape.fields).length > 1 && Object.keys(shape.fields).some((it) => ID.test(it));
  const said = isRecord && noun ? `the ${noun}` : described(shape);
  return said && ` and ${said}`;
}

module.exports = { answerIn, causeIn, checksOf, contentOf, gistOf, narrowedTo };

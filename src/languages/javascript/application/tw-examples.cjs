// The request bodies that a project has written down itself: in its tests, its docs, and its files of sample requests.
"use strict";

const { all, parse, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {Map<string, string>} Example The source of each field. */

const MAX_FILES = 40;
const MAX_FILE_LENGTH = 200_000;
const MAX_EXAMPLE_LENGTH = 600;
/** Other JSON files are settings, which may hold what no test should. */
const DOCUMENTS = /\.(md|http|rest)$|postman.*collection.*\.json$|\/(__)?(tests?|fixtures|examples)(__)?\/.*\.json$/i;

/**
 * The JSON objects in a text, with those that are nested or quoted in them.
 * @param {string} text
 * @returns {object[]}
 */
function objectsIn(text) {
  /** @type {(value: unknown) => object[]} */
  const within = (value) => {
    if (typeof value === "string") return value.startsWith("{") ? objectsIn(value) : [];
    const parts = Object.values(Object(value)).flatMap(within);
    return Object(value) === value && !Array.isArray(value) ? [Object(value), ...parts] : parts;
  };
  const found = [];
  let [start, depth] = [0, 0];
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\\n]|\\.)*"(?=\s*[:,}\]])|[{}]|```/g)) {
    if (token === "```") depth = 0;
    if (token === "{" && depth++ === 0) start = index;
    if (token !== "}" || depth === 0 || --depth > 0) continue;
    const { config, error } = ts.parseConfigFileTextToJson("example.json", text.slice(start, index + 1));
    if (!error) found.push(...within(config));
  }
  return found;
}

/**
 * @param {import("typescript").ObjectLiteralExpression} object
 * @param {(value: Node) => string | undefined} quote
 * @returns {Example[]} None if a test could not write one of its fields.
 */
function exampleOf(object, quote) {
  const fields = object.properties.map((it) => [
    Object(it.name).text,
    ts.isShorthandPropertyAssignment(it) ? quote(it) : ts.isPropertyAssignment(it) ? quote(it.initializer) : undefined,
  ]);
  const isWhole = fields.length > 0 && fields.every(([name, text]) => name && text);
  return isWhole && String(fields).length < MAX_EXAMPLE_LENGTH
    ? [new Map(/** @type {[string, string][]} */ (fields))]
    : [];
}

/** @type {(node: Node) => boolean} */
function isData(node) {
  if (ts.isObjectLiteralExpression(node))
    return node.properties.every((it) => ts.isPropertyAssignment(it) && isData(it.initializer));
  if (ts.isArrayLiteralExpression(node)) return node.elements.every(isData);
  return ts.isStringLiteralLike(node) || /^(-?\d[\d._]*|true|false|null)$/.test(node.getText());
}

/** @param {Node} node */
const oneLine = (node) =>
  node
    .getText()
    .replace(/\s*\n\s*/g, " ")
    .replace(/, ([}\]])/g, " $1");

class Examples {
  /** @param {import("./tw-project.cjs").Project} project */
  constructor(project) {
    this.project = project;
    const skipped = ["**/node_modules", "**/coverage", "**/dist"];
    const files = ts.sys.readDirectory(
      project.order.host.folder,
      [".md", ".http", ".rest", ".json"],
      skipped,
      undefined,
      4,
    );
    const texts = files
      .filter((it) => DOCUMENTS.test(it.slice(project.order.host.folder.length)))
      .slice(0, MAX_FILES)
      .map((it) => project.text(it).slice(0, MAX_FILE_LENGTH));
    /** @param {unknown} value */
    const source = (value) =>
      JSON.stringify(value, null, 1)
        .replace(/\s*\n\s*/g, " ")
        .replace(/"([A-Za-z_]\w*)": /g, "$1: ")
        .replace(/(\[) | (\])(?=[ ,]|$)/g, "$1$2");
    const objects = texts
      .flatMap(objectsIn)
      .map(source)
      .filter((it) => it.length < MAX_EXAMPLE_LENGTH);
    this.documented = objects.flatMap((it) =>
      all(parse(`(${it})`), ts.isObjectLiteralExpression)
        .slice(0, 1)
        .flatMap((its) => exampleOf(its, oneLine)),
    );
  }

  /**
   * What tests send, and then what the docs show, shortest first.
   * @param {Node[]} sent The arguments of `send`.
   * @param {(node: Node) => boolean} isInScope Whether a new test can use this variable of an old one.
   * @returns {{ sent: Example[], documented: Example[] }}
   */
  among(sent, isInScope) {
    const { project } = this;
    /** @param {Node} node */
    const quote = (node) => {
      const value = project.definition(node);
      return isInScope(node) ? oneLine(node) : isData(value) ? oneLine(value) : undefined;
    };
    const objects = sent.map((it) => project.definition(it)).filter(ts.isObjectLiteralExpression);
    const documented = [...this.documented].sort((a, b) => String([...a]).length - String([...b]).length);
    return { sent: objects.flatMap((it) => exampleOf(it, quote)), documented };
  }
}

module.exports = { Examples };

// Reads what a request must hold from the schemas of Zod, Joi and Yup, and from express-validator's checks.
"use strict";

const { all, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-project.cjs").Project} Project */
/**
 * @typedef {object} Rule
 * @property {Map<string, Rule>} [fields]
 * @property {"text" | "number" | "list"} [kind]
 * @property {boolean} [isFlag]
 * @property {boolean} [isOptional]
 * @property {string} [format] A name whose usual values fit.
 * @property {string} [sample]
 * @property {string[]} [values] The only ones allowed.
 * @property {number} [least] Of a number, or of a text's length.
 * @property {number} [most]
 */

/** @type {[RegExp, Rule][]} */
const METHODS = [
  [/^(string|isString|notEmpty)$/, { kind: "text" }],
  [/^(number|int|integer|isInt|isFloat|isNumeric)$/, { kind: "number" }],
  [/^(boolean|bool|isBoolean)$/, { isFlag: true }],
  [/^(array|isArray)$/, { kind: "list" }],
  [/^(email|isEmail)$/, { format: "email" }],
  [/^(url|uri|isURL)$/, { format: "url" }],
  [/^(date|datetime|isoDate|isISO8601)$/, { format: "date" }],
  [/^(uuid|guid|isUUID)$/, { sample: "3f2b8c1e-5d4a-4f6b-9a7c-2e1d0b9c8a7f" }],
  [/^(optional|nullish|default)$/, { isOptional: true }],
  [/^required$/, { isOptional: false }],
];

/**
 * @param {Project} project
 * @param {Node} node
 * @returns {Rule | undefined}
 */
function ruleOf(project, node, depth = 0) {
  const found = project.definition(node);
  if (depth > 20) return undefined;
  if (ts.isObjectLiteralExpression(found)) {
    const rules = found.properties.map(
      (it) => /** @type {const} */ ([Object(it.name).text, ruleOf(project, it, depth + 1)]),
    );
    const fields = new Map(rules.flatMap(([name, rule]) => (name && rule ? [[name, rule]] : [])));
    return fields.size > 0 ? { fields } : undefined;
  }
  if (!ts.isCallExpression(found) || !ts.isPropertyAccessExpression(found.expression)) return undefined;
  const { name, expression: earlier } = found.expression;
  // Joi and Yup take a field for optional until it is required.
  const rule = {
    ...(/^(joi|yup)$/i.test(earlier.getText()) && { isOptional: true }),
    ...ruleOf(project, earlier, depth + 1),
  };
  const first = found.arguments[0] && project.definition(found.arguments[0]);
  const inner =
    first && /^(object|keys|shape|extend|merge)$/.test(name.text)
      ? ruleOf(project, first, depth + 1)?.fields
      : undefined;
  const named = first && ts.isObjectLiteralExpression(first) ? first.properties.map((it) => Object(it.name).text) : [];
  const fields = [...(rule.fields ?? []), ...(inner ?? [])].filter(([key]) =>
    name.text === "omit" ? !named.includes(key) : name.text !== "pick" || named.includes(key),
  );
  if (fields.length > 0)
    rule.fields = new Map(fields.map(([key, it]) => [key, name.text === "partial" ? { ...it, isOptional: true } : it]));
  if (/^(enum|valid|oneOf|isIn|literal)$/.test(name.text)) {
    const values = found.arguments
      .flatMap((it) => all(project.definition(it), ts.isStringLiteralLike))
      .map((it) => it.text);
    if (values.length > 0) rule.values = values;
  }
  const said = first ? `${ts.isNumericLiteral(first) ? `${name.text}:` : ""}${first.getText()}` : "";
  const [least, most] = [/\b(?:min|gte):\s*(\d+)/, /\b(?:max|lte):\s*(\d+)/].map((it) =>
    inner ? undefined : it.exec(said)?.[1],
  );
  Object.assign(
    rule,
    METHODS.find(([pattern]) => pattern.test(name.text))?.[1],
    least && { least: Number(least) },
    most && { most: Number(most) },
  );
  return Object.keys(rule).length > 0 ? rule : undefined;
}

/**
 * As in `body("email").isEmail()`.
 * @param {Project} project
 * @param {Node[]} handlers
 * @returns {Record<string, Rule | undefined>}
 */
function rulesOfChecks(project, handlers) {
  /** @type {Record<string, Rule>} */
  const rules = {};
  for (const call of handlers.flatMap((it) => all(project.definition(it), ts.isCallExpression))) {
    const [, part, name] = /^(body|check|query)\(["'](\w+)["']/.exec(call.getText()) ?? [];
    const fields = part ? (rules[part === "query" ? part : "body"] ??= { fields: new Map() }).fields : undefined;
    // The whole chain comes before its parts.
    if (fields && !fields.has(name)) fields.set(name, ruleOf(project, call) ?? {});
  }
  return rules;
}

module.exports = { ruleOf, rulesOfChecks };

// Reads what a request must hold from the schemas of Zod, Joi and Yup, and from express-validator's checks.
"use strict";

const { all, hasBody, rootOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-project.cjs").Project} Project */
/** @typedef {Record<string, Rule | undefined>} Rules By the part of a request: body, query or params. */
/**
 * @typedef {object} Rule
 * @property {Map<string, Rule>} [fields]
 * @property {Rule} [item]
 * @property {"text" | "number" | "list"} [kind]
 * @property {boolean} [isFlag]
 * @property {boolean} [isOptional]
 * @property {string} [format] A name whose usual values fit.
 * @property {string} [sample]
 * @property {string} [noun] What a value of the wrong form is not.
 * @property {string[]} [values] The only ones allowed.
 * @property {number} [least] Of a number, or of a text's length.
 * @property {number} [most]
 */

/** @type {[RegExp, Rule][]} */
const METHODS = [
  [/^(string|isString|isLength|trim)$/, { kind: "text" }],
  [/^(number|int|integer|isInt|isFloat|isNumeric|isDecimal)$/, { kind: "number", noun: "a number" }],
  [/^(boolean|bool|isBoolean)$/, { isFlag: true }],
  [/^(array|isArray)$/, { kind: "list" }],
  [/^(email|isEmail)$/, { format: "email", noun: "an email address" }],
  [/^(url|uri|isURL)$/, { format: "url", noun: "a URL" }],
  [/^isStrongPassword$/, { format: "password" }],
  [/^(datetime|isoDate|isISO8601)$/, { format: "date", noun: "a date" }],
  [/^(date|isDate)$/, { sample: "2024-03-15", noun: "a date" }],
  [/^isTime$/, { sample: "10:30", noun: "a time" }],
  [/^(uuid|guid|isUUID)$/, { sample: "3f2b8c1e-5d4a-4f6b-9a7c-2e1d0b9c8a7f", noun: "a UUID" }],
  [/^(objectId|isMongoId)$/, { sample: "65f42a1c9d3e4b7a8c0f1e2d", noun: "an ObjectId" }],
  [/^(optional|nullish|notRequired|default)$/, { isOptional: true }],
  [/^(required|defined)$/, { isOptional: false }],
];
/** Where each of express-validator's checks looks. */
const CHECKED = new Map([
  ["body", "body"],
  ["check", "body"],
  ["query", "query"],
  ["param", "params"],
]);
const PART = /^(?:\[Segments\.)?(body|query|params)\]?$/i;
const VALIDATES = /\.(parse|safeParse|validate|isValid)(Sync|Async)?$/;

/**
 * The bounds that a call such as `min(3)`, `moreThan(0)` or `isLength({ max: 20 })` sets.
 * @param {string} method
 * @param {Node | undefined} first
 * @returns {Rule}
 */
function boundsOf(method, first) {
  const said = first ? `${ts.isNumericLiteral(first) ? `${method}:` : ""}${first.getText()}` : "";
  const [least, above, most, below] = [
    "min|gte|length",
    "gt|greater|moreThan",
    "max|lte|length",
    "lt|less|lessThan",
  ].map((names) => new RegExp(`\\b(?:${names}):\\s*(\\d+(?:\\.\\d+)?)`).exec(said)?.[1]);
  return {
    ...(least && { least: Number(least) }),
    ...(above && { least: Number(above) + 1 }),
    ...(most && { most: Number(most) }),
    ...(below && { most: Number(below) - 1 }),
  };
}

/**
 * The texts in a list of allowed values, also those behind `...Object.values(Role)`.
 * @param {Project} project
 * @param {Node} node
 * @returns {string[]}
 */
function textsIn(project, node) {
  const found = project.definition(node);
  if (ts.isStringLiteralLike(found)) return [found.text];
  if (ts.isSpreadElement(found)) return textsIn(project, found.expression);
  if (ts.isArrayLiteralExpression(found)) return found.elements.flatMap((it) => textsIn(project, it));
  const isListing = ts.isCallExpression(found) && found.expression.getText() === "Object.values";
  return isListing ? textsIn(project, found.arguments[0]) : all(found, ts.isStringLiteralLike).map((it) => it.text);
}

/**
 * @param {Project} project
 * @param {Node} node
 * @returns {Rule | undefined}
 */
function ruleOf(project, node, depth = 0) {
  const found = project.definition(node);
  if (depth > 30) return undefined;
  /** @param {Node | undefined} it */
  const inner = (it) => it && ruleOf(project, it, depth + 1);
  if (hasBody(found))
    return inner(ts.isBlock(found.body) ? found.body.statements.find(ts.isReturnStatement)?.expression : found.body);
  if (ts.isObjectLiteralExpression(found)) {
    /** @type {Map<string, Rule>} */
    const fields = new Map();
    for (const it of found.properties) {
      const rule = inner(ts.isSpreadAssignment(it) ? it.expression : it);
      if (it.name && rule) fields.set(Object(it.name).text ?? it.name.getText(), rule);
      else for (const field of rule?.fields ?? []) fields.set(...field);
    }
    return fields.size > 0 ? { fields } : undefined;
  }
  if (!ts.isCallExpression(found)) return undefined;
  const earlier = ts.isPropertyAccessExpression(found.expression) ? found.expression.expression : undefined;
  const method = (Object(found.expression).name ?? found.expression).text ?? "";
  const meaning = METHODS.find(([pattern]) => pattern.test(method))?.[1];
  const first = found.arguments[0] && project.definition(found.arguments[0]);
  // A function of the project's own, such as `validate(schema)`, stands for what it is given.
  if (!earlier && !meaning && method !== "object") return found.arguments.map(inner).find(Boolean);
  // Joi and Yup take a field for optional until it is required.
  const isLenient = /^(joi|yup)$/i.test(rootOf(found).getText()) || !earlier;
  /** @type {Rule} */
  const rule = { ...(isLenient && { isOptional: true }), ...inner(earlier), ...meaning };
  const isShape = /^(object|keys|shape|extend|merge|concat|append)$/.test(method);
  const named = first && ts.isObjectLiteralExpression(first) ? first.properties.map((it) => Object(it.name).text) : [];
  const fields = [...(rule.fields ?? []), ...((isShape && inner(first)?.fields) || [])].filter(([key]) =>
    method === "omit" ? !named.includes(key) : method !== "pick" || named.includes(key),
  );
  if (fields.length > 0)
    rule.fields = new Map(fields.map(([key, it]) => [key, method === "partial" ? { ...it, isOptional: true } : it]));
  if (/^(array|items|of)$/.test(method) && first) rule.item = inner(first);
  if (/^(enum|nativeEnum|valid|oneOf|isIn|literal)$/.test(method)) {
    const values = (method === "valid" ? found.arguments : found.arguments.slice(0, 1)).flatMap((it) =>
      textsIn(project, it),
    );
    if (values.length > 0) rule.values = values;
  }
  if (!isShape && !rule.item) Object.assign(rule, boundsOf(method, first));
  return Object.keys(rule).length > 0 ? rule : undefined;
}

/**
 * As in `body("items.*.price").isFloat()`.
 * @param {Project} project
 * @param {Node} node
 * @param {Rules} rules
 */
function readChecks(project, node, rules, depth = 0) {
  const found = project.definition(ts.isSpreadElement(node) ? node.expression : node);
  if (depth > 6) return;
  const start = ts.isCallExpression(found) ? rootOf(found).parent : found;
  const part = ts.isCallExpression(start) && CHECKED.get(start.expression.getText());
  if (part && ts.isCallExpression(start)) {
    for (const path of start.arguments.slice(0, 1).flatMap((it) => textsIn(project, it))) {
      let rule = (rules[part] ??= {});
      for (const key of path.split(".")) {
        const fields = key === "*" ? undefined : (rule.fields ??= new Map());
        rule = fields
          ? (fields.get(key) ?? fields.set(key, {}).get(key))
          : (Object.assign(rule, { kind: "list" }).item ??= {});
      }
      Object.assign(rule, ruleOf(project, found));
    }
    return;
  }
  const maker = ts.isCallExpression(found) ? project.definition(found.expression) : found;
  const returned =
    hasBody(maker) &&
    (ts.isBlock(maker.body) ? maker.body.statements.find(ts.isReturnStatement)?.expression : maker.body);
  const parts = ts.isArrayLiteralExpression(found)
    ? found.elements
    : ts.isCallExpression(found)
      ? [...found.arguments, ...(returned ? [returned] : [])]
      : [];
  for (const it of parts) readChecks(project, it, rules, depth + 1);
}

/**
 * @param {Project} project
 * @param {import("./tw-routes.cjs").Route} route
 * @returns {Rules}
 */
function rulesOf(project, route) {
  /** @type {Rules} */
  const rules = {};
  for (const it of route.handlers) readChecks(project, it, rules);
  /** @param {Node} node */
  const callsIn = (node) => all(node, ts.isCallExpression);
  const helpers = route.functions.flatMap(callsIn).flatMap((it) => project.functionOf(it.expression) ?? []);
  const uses = [...route.functions, ...helpers]
    .flatMap(callsIn)
    .filter((it) => VALIDATES.test(it.expression.getText()));
  const given = route.handlers.map((it) => project.definition(it)).filter(ts.isCallExpression);
  const schemas = [
    ...given.flatMap((call) => call.arguments.map((schema) => ({ schema, call }))),
    ...uses.map((call) => ({ schema: Object(call.expression).expression, call })),
  ];
  for (const { schema, call } of schemas) {
    const { fields } = ruleOf(project, schema) ?? {};
    const parts = [...(fields ?? [])].filter(([name, rule]) => PART.test(name) && rule.fields);
    for (const [name, rule] of parts) rules[name.replace(PART, "$1").toLowerCase()] ??= rule;
    if (!fields || parts.length > 0) continue;
    // As in `validateQuery(schema)`, `validate(schema, "params")` or `schema.validate(req.body)`.
    const around = [call.expression, ...call.arguments].filter(
      (it) => !ts.isCallExpression(it) && !hasBody(it) && !ts.isObjectLiteralExpression(it),
    );
    const said = /(body|query|params)/i.exec(around.map((it) => it.getText()).join())?.[1].toLowerCase();
    const isOfPath = [...fields.keys()].every((it) => route.path.includes(`:${it}`));
    rules[isOfPath ? "params" : (said ?? (route.method === "get" ? "query" : "body"))] ??= { fields };
  }
  return rules;
}

module.exports = { rulesOf };

// What a test can check of the value that a hook returns.
"use strict";

const { leaves } = require("./tw-shapes.cjs");
const { all, ts } = require("./tw-syntax.cjs");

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
  return leaves(shape, root).flatMap(([place, value]) => {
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

/**
 * For a component that changes shared state through a hook of the project's: a second one, which reads that state.
 * @param {Values} values
 * @param {import("typescript").Node} component
 */
function watcherOf(values, component) {
  const { checker, home, project } = values;
  const hasActions = (/** @type {Type} */ type) =>
    type.getProperties().some((it) => checker.getTypeOfSymbol(it).getCallSignatures().length > 0);
  const call = all(component, ts.isCallExpression).find(
    (it) =>
      /^use[A-Z]\w*\(\)$/.test(it.getText()) &&
      project.functionOf(it.expression) &&
      hasActions(checker.getTypeAtLocation(it)) &&
      home.quote(it),
  );
  if (!call) return undefined;
  const hook = call.expression.getText();
  const variable = `${hook[3].toLowerCase()}${hook.slice(4).replace(/(Context|State)$/, "")}State`;
  const key = "the state";
  return {
    lines: [
      home.isTyped ? `let ${variable}!: ReturnType<typeof ${hook}>;` : `let ${variable};`,
      `const Watcher = () => { ${variable} = ${hook}(); return null; };`,
    ],
    element: "<Watcher />",
    look: `typeof ${variable} === "undefined" ? [] : { state: tw.shape(${variable}) }`,
    /** Only a change of one tells anything. @type {(shape: import("./tw-shapes.cjs").Shape) => Fact[]} */
    facts: (shape) => [
      { key, value: "", verb: "", rest: "", lines: [], of: "nothing" },
      ...factsOfState(values, checker.getTypeAtLocation(call), variable, shape).map((it) => ({
        ...it,
        of: key,
        ...(it.key.endsWith(".length")
          ? { verb: "leave", rest: `${it.rest} of ${hook}` }
          : { verb: "change", rest: `${hook}'s ${it.rest.replace(" as ", " to ")}` }),
      })),
    ],
  };
}

/**
 * Where a hook lists things, the first of them, or its id, for a parameter that takes one.
 * @type {(values: Values, returned: Type, parameter: import("typescript").ParameterDeclaration) => string | undefined}
 */
function listedFor({ checker }, returned, parameter) {
  for (const member of returned.getProperties()) {
    const type = checker.getTypeOfSymbol(member);
    const item = checker.isArrayType(type) ? type.getNumberIndexType() : undefined;
    const first = `result.current.${member.name}[0]`;
    if (!item || !/^[a-z]/.test(member.name)) continue;
    const isOpen = item.flags & (ts.TypeFlags.Any | ts.TypeFlags.Never);
    if (/^id$|Id$/.test(parameter.name.getText()) && (isOpen || item.getProperty("id"))) return `${first}.id`;
    if (item.flags & ts.TypeFlags.Object && item === checker.getTypeAtLocation(parameter)) return first;
  }
  return undefined;
}

module.exports = { factsOfState, listedFor, watcherOf };

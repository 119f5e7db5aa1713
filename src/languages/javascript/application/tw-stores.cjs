// The state that a component shares: in a context, in a store of Zustand or Redux, or in its router.
"use strict";

const { actionsOf } = require("./tw-actions.cjs");
const { ROUTER, reduxOf } = require("./tw-providers.cjs");
const { factsOfState } = require("./tw-state.cjs");
const { all, moduleOf, rootOf, ts } = require("./tw-syntax.cjs");
const { WRITES } = require("./tw-wording.cjs");

/** @typedef {import("typescript").CallExpression} Call */
/** @typedef {import("./tw-values.cjs").Values} Values */
/**
 * @typedef {object} Store
 * @property {string} place The expression that has its state.
 * @property {(shape: import("./tw-shapes.cjs").Shape) => import("./tw-screen.cjs").Fact[]} facts
 * @property {import("./tw-search.cjs").Step[]} fillings The steps that put something in it.
 * @property {{ type: string, call: string }} [hook] How a second component reads it, where nothing else can.
 */

const MAX_FILLINGS = 3;

/**
 * The type of a Zustand store's state. Nothing for anything else, or where a test could not put the state back.
 * @param {Values} values
 * @param {import("typescript").Node} name
 */
function zustandStateOf({ checker, project }, name) {
  const made = project.definition(name);
  if (!ts.isCallExpression(made) || moduleOf(made) !== "zustand" || project.version("zustand") < 4.5) return undefined;
  return stateOf(checker, made);
}

/** @type {(checker: import("typescript").TypeChecker, store: Call) => import("typescript").Type} */
function stateOf(checker, store) {
  const getter = checker.getTypeAtLocation(store).getProperty("getState");
  return (getter && checker.getTypeOfSymbol(getter).getCallSignatures()[0]?.getReturnType()) ?? checker.getAnyType();
}

/**
 * The type of what a hook gives. A context that declares none has that of the value which its provider is given.
 * @param {Values} values
 * @param {import("typescript").Type} declared
 * @param {import("typescript").Node} code
 */
function givenBy({ checker, project }, declared, code) {
  const type = checker.getNonNullableType(declared);
  const read = all(code, ts.isCallExpression).find((it) => /^(React\.)?useContext$/.test(it.expression.getText()));
  if (!read?.arguments[0] || !(type.flags & (ts.TypeFlags.Any | ts.TypeFlags.Never))) return type;
  const context = project.definition(read.arguments[0]);
  const attribute = all(context.getSourceFile(), ts.isJsxAttribute).find(
    (it) => it.name.getText() === "value" && project.definition(rootOf(it.parent.parent.tagName)) === context,
  );
  const value = Object(attribute?.initializer).expression;
  return value ? checker.getTypeAtLocation(value) : type;
}

/** The size of a list says most, and then what lies nearest the top. @param {{ key: string }} fact */
const rankOf = ({ key }) => (key.endsWith(".length") ? 0 : key.split(/[.[]/).length);

/** @type {(values: Values, name: string, place: string, type: import("typescript").Type) => Store} */
function storeAt(values, name, place, type) {
  const fillings = actionsOf(values, place, type).filter(
    (it) => WRITES.test(it.says) && !/^(open|update)/.test(it.says),
  );
  return {
    place,
    fillings: fillings.slice(0, MAX_FILLINGS).map((it) => ({ ...it, isSetUp: true })),
    facts: (shape) =>
      factsOfState(values, type, place, shape)
        .filter((it) => !/\].*\.length$/.test(it.key))
        .sort((a, b) => rankOf(a) - rankOf(b))
        .map((it) =>
          it.key.endsWith(".length")
            ? { ...it, verb: "leave", rest: `${it.rest} of ${name}` }
            : { ...it, verb: "change", rest: `${name}'s ${it.rest.replace(" as ", " to ")}` },
        ),
  };
}

/** @type {(values: Values, call: Call) => Store | undefined} */
function contextOf(values, call) {
  const { checker, home, project } = values;
  const name = call.expression.getText();
  const own = call.arguments.length === 0 && project.functionOf(call.expression);
  const texts = own ? [...project.closure(own.getSourceFile().fileName)].map((it) => project.text(it)) : [];
  const context = name === "useContext" ? call.arguments[0]?.getText() : undefined;
  if (!(context || texts.some((it) => /\bcreateContext\b/.test(it))) || !home.quote(call)) return undefined;
  const place = `${(context ?? name.slice("use".length)).replace(/^./, (it) => it.toLowerCase()).replace(/(Context|State)$/, "")}State`;
  const type = context
    ? `${home.provide("ContextType", { from: "react", member: "ContextType", isType: true })}<typeof ${context}>`
    : `ReturnType<typeof ${name}>`;
  return {
    ...storeAt(values, context ?? name, place, givenBy(values, checker.getTypeAtLocation(call), own || call)),
    hook: { type, call: call.getText() },
  };
}

/** @type {(values: Values, from: string) => Store} */
function locationOf({ home, kit }, from) {
  const place = "currentPath";
  return {
    place,
    fillings: [],
    hook: { type: "string", call: `${home.provide("useLocation", { from, member: "useLocation" })}().pathname` },
    facts: (path) => [
      { key: place, value: String(path), verb: "navigate", rest: `to ${path}`, lines: kit.equal(place, path) },
    ],
  };
}

/** @type {(values: Values, call: Call) => Store | undefined} */
function storeOf(values, call) {
  const name = call.expression.getText();
  const from = moduleOf(call) ?? "";
  if (ROUTER.test(from)) return /^use(Navigate|History)$/.test(name) ? locationOf(values, from) : undefined;
  if (/^use\w*Dispatch$/.test(name)) {
    const redux = reduxOf(values);
    if (redux) return storeAt(values, "the store", "store.getState()", stateOf(values.checker, redux.call));
  }
  const state = zustandStateOf(values, call.expression);
  if (!state) return contextOf(values, call);
  if (!values.home.quote(call.expression)) return undefined;
  values.kit.stores.add(name);
  return storeAt(values, name, `${name}.getState()`, state);
}

/**
 * @param {Values} values
 * @param {import("typescript").Node} component
 */
function storesOf(values, component) {
  const hooks = all(component, ts.isCallExpression).filter((it) => /^use[A-Z]\w*$/.test(it.expression.getText()));
  return [...new Map(hooks.flatMap((it) => storeOf(values, it) ?? []).map((it) => [it.place, it])).values()];
}

/**
 * Declares the component that reads the stores which need one, and returns its element.
 * @type {(values: Values, stores: Store[], script: import("./tw-script.cjs").Script) => string}
 */
function watcherOf({ home }, stores, script) {
  const read = stores.flatMap(({ place, hook }) => (hook && !script.unused.has(place) ? [{ place, ...hook }] : []));
  if (read.length === 0) return "";
  script.lines.push(
    ...read.map(({ place, type }) => (home.isTyped ? `let ${place}!: ${type};` : `let ${place};`)),
    `const Watcher = () => { ${read.map(({ place, call }) => `${place} = ${call};`).join(" ")} return null; };`,
  );
  return "<Watcher />";
}

module.exports = { givenBy, storesOf, watcherOf, zustandStateOf };

// The functions that a hook or a store offers, as the steps of a test.
"use strict";

const { fixtureFor } = require("./tw-fixtures.cjs");
const { argumentsText, fixed, ifKnowable, oneOf } = require("./tw-script.cjs");
const { all, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Type} Type */
/** @typedef {import("typescript").SignatureDeclaration} Signature */
/** @typedef {import("./tw-search.cjs").Step} Step */
/** @typedef {import("./tw-values.cjs").Values} Values */

const QUERY = /^(get|is|has|can|calculate|compute|format|find)/;
const SCALAR = ts.TypeFlags.NumberLike | ts.TypeFlags.StringLike | ts.TypeFlags.BooleanLike;

/**
 * Where a hook lists things, the first of them, or its id, for a parameter that takes one.
 * @type {(values: Values, root: string, returned: Type, parameter: import("typescript").ParameterDeclaration) => string | undefined}
 */
function listedFor({ checker }, root, returned, parameter) {
  for (const member of returned.getProperties()) {
    const type = checker.getTypeOfSymbol(member);
    const isUntypedList = type.flags & ts.TypeFlags.Any && /^(?!is|has|set)\w+s$/.test(member.name);
    const item = isUntypedList ? type : checker.isArrayType(type) && type.getNumberIndexType();
    const first = `${root}.${member.name}[0]`;
    if (!item || !/^[a-z]/.test(member.name)) continue;
    const isOpen = item.flags & (ts.TypeFlags.Any | ts.TypeFlags.Never);
    if (/^id$|Id$/.test(parameter.name.getText()) && (isOpen || item.getProperty("id"))) return `${first}.id`;
    if (item.flags & ts.TypeFlags.Object && item === checker.getTypeAtLocation(parameter)) return first;
  }
  return undefined;
}

/**
 * Where a type only declares a function, the one of that name in the same file, whose code says more.
 * @type {(values: Values, declared: Signature, name: string) => Signature}
 */
function implementationOf({ project }, declared, name) {
  if ("body" in declared && declared.body) return declared;
  const names = all(declared.getSourceFile(), ts.isIdentifier).filter(
    (it) => it.text === name && Object(it.parent).name === it,
  );
  return names.map((it) => project.functionOf(it.parent)).find(Boolean) ?? declared;
}

/**
 * @param {Values} values
 * @param {string} root The expression that has the value.
 * @param {Type} whole Its type.
 * @returns {Step[]}
 */
function actionsOf(values, root, whole) {
  const { checker, project } = values;
  /** @type {(type: Type, place: string, depth: number) => Step[]} */
  const within = (type, place, depth) => {
    const [signature] = type.getCallSignatures();
    if (signature) return ifKnowable(() => calling(signature, place)) ?? [];
    if (depth > 1 || checker.isArrayType(type) || !(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)))
      return [];
    const members = type.getProperties().filter((it) => !checker.isTupleType(type) || /^\d/.test(it.name));
    return members.flatMap((it) => {
      const inner = /^\d/.test(it.name) ? `${place}[${it.name}]` : `${place}.${it.name}`;
      return within(checker.getNonNullableType(checker.getTypeOfSymbol(it)), inner, depth + 1);
    });
  };
  /** @type {(signature: import("typescript").Signature, place: string) => Step[]} */
  const calling = (signature, place) => {
    const { declaration } = signature;
    if (!declaration || !project.isOwn(declaration) || ts.isJSDocSignature(declaration)) return [];
    const says =
      (place !== root && /\w+$/.exec(place)?.[0]) ||
      (Object(declaration.parent).name?.text ?? "its function is called");
    const callee = implementationOf(values, declaration, says);
    const given = values.parameters(callee, fixtureFor).map((value, at) => {
      const listed = listedFor(values, root, whole, callee.parameters[at]);
      return listed ? oneOf([{ value }, { value: fixed(listed), says: "" }]) : value;
    });
    /** @param {import("./tw-script.cjs").Script} script */
    const call = (script) => `${place}(${argumentsText(given, script)})`;
    if (signature.getReturnType().flags & SCALAR && QUERY.test(says))
      return [{ says, isLast: true, write: (script) => [`const answer = ${call(script)};`] }];
    return /^async\b/.test(callee.getText())
      ? [{ says, write: (script) => [`await act(async () => { await ${call(script)}; });`] }]
      : [{ says, write: (script) => [`act(() => { ${call(script)}; });`] }];
  };
  return within(whole, root, 0);
}

module.exports = { actionsOf };

// The records that the project's own tests use, as inputs.
"use strict";

const { fixed, keyOf, oneOf } = require("./tw-script.cjs");
const { callsMethods } = require("./tw-stand-ins.cjs");
const { all, importsOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {import("./tw-values.cjs").Want} Want */

const FOR_TESTS = /mock|fixture|stub|test/i;

/**
 * What the component's own tests give it for a prop.
 * @type {(values: Values, component: string, prop: string) => string | undefined}
 */
function givenTo({ home }, component, prop) {
  const attributes = all(home.file, ts.isJsxAttribute).filter(
    (it) => it.name.getText() === prop && it.parent.parent.tagName.getText() === component,
  );
  const given = attributes.map((it) => Object(it.initializer).expression?.getText() ?? "");
  return given.find((it) => home.own.has(/^(\w+)(\[\d+\]|\.\w+)*$/.exec(it)?.[1] ?? ""));
}

/**
 * A record of this type, or the first of a list of them, that tests import from a file of their own.
 * @type {(values: Values, type: import("typescript").Type | undefined) => string | undefined}
 */
function ofType(values, type) {
  const { checker, home, project } = values;
  if (!type || !values.nounOf(type)) return undefined;
  const imported = project
    .compiled(project.tests)
    .flatMap((test) => [...importsOf(test).values()].map((it) => project.resolve(it.from, test.fileName) ?? ""));
  const files = [...new Set(imported)].filter((it) => FOR_TESTS.test(it.slice(project.order.root.length)));
  for (const exported of project.compiled(files).flatMap((it) => project.exportsOf(it))) {
    const own = checker.getTypeOfSymbol(exported.symbol);
    if (own === type) return home.take(exported);
    if (own.getNumberIndexType() === type) return `${home.take(exported)}[0]`;
  }
  return undefined;
}

/**
 * Such a record, with only those fields changed that a case varies.
 * @param {Values} values
 * @param {Want} want
 * @param {string} [component] The one that takes it as a prop.
 * @returns {Value | undefined}
 */
function fixtureFor(values, want, component) {
  const { checker } = values;
  if (callsMethods(want.use) || want.use?.kind) return undefined;
  const given = component && want.use?.fields.size ? givenTo(values, component, want.name) : undefined;
  const sample = given ?? ofType(values, want.type);
  if (!sample) return undefined;
  const fields = values.fields(want, want.type).map(([key, value]) => {
    /** @param {Script} script */
    const varied = (script) => {
      const [text, usual] = [value(script), value(script.usual())];
      return text === usual ? undefined : `${keyOf(key)}: ${text}`;
    };
    // The sample may have a flag either way.
    const property = want.type?.getProperty(key);
    const isFlag = property && checker.typeToString(checker.getTypeOfSymbol(property)).startsWith("boolean");
    const flags = [true, false].map((it) => ({ value: fixed(`${key}: ${it}`), says: `${want.label}.${key} is ${it}` }));
    return isFlag && want.use?.fields.has(key) ? oneOf([{ value: fixed(undefined) }, ...flags]) : varied;
  });
  return (script) => {
    const changes = fields.flatMap((it) => it(script) ?? []);
    const variant = `{ ...${sample}, ${changes.join(", ")} }`;
    return changes.length === 0 ? sample : script.declare(script.name(want.name, want), variant);
  };
}

module.exports = { fixtureFor };

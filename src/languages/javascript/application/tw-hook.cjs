// Scenes of a React hook: calls of the functions that it returns, and its use outside its provider.
"use strict";

const { actionsOf } = require("./tw-actions.cjs");
const { playing } = require("./tw-playing.cjs");
const { PROVIDER, Providers, wrapped } = require("./tw-providers.cjs");
const { argumentsText } = require("./tw-script.cjs");
const { factsOfState } = require("./tw-state.cjs");
const { givenBy, zustandStateOf } = require("./tw-stores.cjs");
const { all, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").FunctionLikeDeclaration} Declaration */
/** @typedef {import("./tw-search.cjs").Subject} Subject */
/** @typedef {import("./tw-values.cjs").Values} Values */

/** @type {(values: Values, tags: string[]) => string} */
function optionsFor({ home }, tags) {
  if (tags.length === 0) return "";
  const isPlain = /\.[cm]?ts$/.test(home.path) || (tags.length === 1 && !tags[0].includes(" "));
  return `, { wrapper: ${isPlain ? tags.at(-1) : `({ children }) => ${wrapped(tags, "{children}")}`} }`;
}

/**
 * @param {Values} values
 * @param {import("./tw-project.cjs").Export} exported
 * @param {Declaration} declaration
 * @param {import("./tw-search.cjs").Step[]} triggers
 * @returns {import("./tw-playing.cjs").Play}
 */
function hook(values, { name, node }, declaration, triggers) {
  const { checker, kit, project } = values;
  const state = zustandStateOf(values, node);
  if (state) kit.stores.add(name);
  const inputs = state ? [] : values.parameters(declaration);
  const returned = state ?? checker.getTypeAtLocation(declaration).getCallSignatures()[0].getReturnType();
  const steps = [...triggers, ...actionsOf(values, "result.current", givenBy(values, returned, declaration))];
  const providers = new Providers(values);
  const beside = project
    .exportsOf(project.file)
    .flatMap((it) => (PROVIDER.test(it.name) && project.functionOf(it.node)) || []);
  return playing(values, {
    code: [declaration, ...beside],
    providers,
    start(script) {
      const call = `${name}(${argumentsText(inputs, script)})`;
      return [`const { result } = renderHook(() => ${call}${optionsFor(values, providers.around(script))});`];
    },
    look: "tw.shape(result.current)",
    facts: (shape) => factsOfState(values, returned, "result.current", shape),
    next: () => steps,
  });
}

/** The statement by which a hook refuses to work without its context. @param {Declaration} declaration */
const guardOf = (declaration) =>
  declaration.parameters.length === 0 && /\buse(Context)?\(/.test(declaration.getText())
    ? all(declaration, ts.isIfStatement).find((it) => all(it, ts.isThrowStatement).length > 0)
    : undefined;

/** @type {(values: Values, name: string) => Pick<Subject, "probe" | "gist" | "tell">} */
function unprovided({ kit }, name) {
  const call = `renderHook(() => ${name}())`;
  return {
    probe(script) {
      // React also reports the error on the console.
      if (kit.hasSpies) script.lines.push(`${kit.mocks}.spyOn(console, "error").mockImplementation(() => undefined);`);
      if (kit.hasSpies) script.surroundings.add("spies");
      return `${script.lines.join("\n")} return { error: (await tw.outcome(() => void ${call})).error };`;
    },
    gist: ({ seen }) => JSON.stringify(seen),
    tell: ({ seen, script }) =>
      seen.error && {
        verb: "throw",
        rest: "outside its provider",
        lines: [...script.lines, "", ...kit.throws(call, false, { message: seen.error.message })],
      },
  };
}

module.exports = { guardOf, hook, unprovided };

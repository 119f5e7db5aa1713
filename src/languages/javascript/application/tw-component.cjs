// Scenes of a React component: its props, its providers, and what a user does on its page.
"use strict";

const { fixtureFor } = require("./tw-fixtures.cjs");
const { gesturesOf, stepsOn } = require("./tw-gestures.cjs");
const { playing } = require("./tw-playing.cjs");
const { Providers, wrapped } = require("./tw-providers.cjs");
const { checksOf, factsOf } = require("./tw-screen.cjs");
const { storesOf, watcherOf } = require("./tw-stores.cjs");
const { ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").FunctionLikeDeclaration} Declaration */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-values.cjs").Values} Values */

/** @type {(values: Values, name: string, declaration: Declaration) => (script: Script) => string} */
function elementOf(values, name, declaration) {
  const { checker, follower } = values;
  const [parameter] = declaration.parameters;
  const use = follower.bind(parameter?.name);
  const declared = parameter && checker.getTypeAtLocation(parameter);
  // Without annotations, what the compiler makes of a pattern says no more than the pattern.
  const type = declared && !(declared.flags & ts.TypeFlags.Any) && values.home.isTyped ? declared : undefined;
  const props = values
    .fields({ type, use: Object.assign(use, { isPassed: false }), name: "props", label: "", depth: -1 }, type)
    .map(([key, value]) => {
      const alias = type?.getProperty(key)?.valueDeclaration;
      const cast = alias && ts.isPropertySignature(alias) && alias.type ? values.home.quote(alias.type) : undefined;
      const property = type?.getProperty(key);
      const own = property && checker.getNonNullableType(checker.getTypeOfSymbol(property));
      const want = { type: own, use: use.fields.get(key), name: key, label: key, cast, depth: 0 };
      return { key, value: fixtureFor(values, want, name) ?? values.named(want, value) };
    });
  return (script) => {
    const given = props.map(({ key, value }) => ({ key, text: value(script) })).filter((it) => it.text !== undefined);
    const inner = given.find((it) => it.key === "children")?.text;
    const attributes = given
      .filter((it) => it.key !== "children")
      .map(({ key, text = "" }) =>
        text === "true" ? ` ${key}` : /^"[^\\&]*"$/.test(text) ? ` ${key}=${text}` : ` ${key}={${text}}`,
      );
    const children =
      inner && (/^"[\w ]+"$/.test(inner) ? inner.slice(1, -1) : inner.startsWith("<") ? inner : `{${inner}}`);
    return `<${name}${attributes.join("")}${children ? `>${children}</${name}>` : " />"}`;
  };
}

/**
 * @param {Values} values
 * @param {string} name
 * @param {Declaration} declaration
 * @param {import("./tw-search.cjs").Step[]} triggers
 * @param {{ render: string, hasMatchers: boolean }} library
 * @returns {import("./tw-playing.cjs").Play}
 */
function component(values, name, declaration, triggers, { render, hasMatchers }) {
  const element = elementOf(values, name, declaration);
  const providers = new Providers(values, name);
  const stores = storesOf(values, declaration);
  const gestures = gesturesOf(values.project);
  const play = playing(values, {
    code: [declaration],
    providers,
    start(script) {
      const [own, tags, watcher] = [element(script), providers.around(script), watcherOf(values, stores, script)];
      return [`${render}(${wrapped(tags, watcher && tags.length === 0 ? `<>${own}${watcher}</>` : own + watcher)});`];
    },
    look: `({ page: tw.page(twLibrary), states: [${stores.map((it) => `tw.peek(() => ${it.place})`)}] })`,
    facts: ({ page, states }) => [
      ...factsOf(page, checksOf(values.kit, hasMatchers)),
      ...stores.flatMap((it, at) => (states[at] ? it.facts(states[at]) : [])).map((it) => ({ ...it, isShared: true })),
    ],
    next: ({ seen, scene }) => [
      ...triggers,
      ...stepsOn(seen.now.page, seen.later.page, values.samples, gestures),
      ...(scene.steps.length === 0 ? stores.flatMap((it) => it.fillings) : []),
    ],
  });
  return {
    ...play,
    unused(run, others) {
      const code =
        play
          .tell(run, [], others)
          ?.lines.filter((it) => !/^(let |const Watcher)/.test(it))
          .join() ?? "";
      const unread = stores.map((it) => it.place).filter((it) => !code.includes(it));
      return new Set([...(play.unused?.(run, others) ?? []), ...unread]);
    },
  };
}

module.exports = { component };

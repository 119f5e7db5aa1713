// The components that may have to stand around the target: a router, Redux's provider, and those of the project's contexts.
"use strict";

const { fixed, oneOf } = require("./tw-script.cjs");
const { REACHES_OUT } = require("./tw-spies.cjs");
const { all, hasBody, importsOf, moduleOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value What stands in an opening tag. */
/** @typedef {import("./tw-values.cjs").Values} Values */

const MAX_PROVIDERS = 4;
const ROUTER = /^react-router(-dom)?$/;
const PROVIDER = /^[A-Z]\w*Provider$/;

/**
 * The first package of a kind that the target imports by any route.
 * @param {import("./tw-project.cjs").Project} project
 * @param {RegExp} kind
 */
function packageOf(project, kind) {
  const origins = project.compiled([...project.closure(project.path)]).flatMap((it) => [...importsOf(it).values()]);
  return origins.find((it) => kind.test(it.from))?.from;
}

/**
 * Code that makes a new store of Redux as the project makes its own, and the call that it does that with.
 * @param {Values} values
 */
function reduxOf({ home, project }) {
  const files = packageOf(project, /^react-redux$/) ? project.compiled(project.sources) : [];
  const call = files
    .flatMap((it) => all(it, ts.isCallExpression))
    .find(
      (it) => /^(configure|(legacy_)?create)Store$/.test(it.expression.getText()) && /redux/.test(moduleOf(it) ?? ""),
    );
  if (!call) return undefined;
  const maker = ts.findAncestor(call, hasBody);
  const factory = maker && project.exportsOf(call.getSourceFile()).find((it) => project.functionOf(it.node) === maker);
  const code = factory ? `${home.take(factory)}()` : home.quote(call);
  return code ? { call, code } : undefined;
}

class Providers {
  /** @type {Set<Value>} Those without which nothing can be rendered. */
  needed = new Set();

  /**
   * @param {Values} values
   * @param {string} [tested]
   */
  constructor(values, tested) {
    const { home, project } = values;
    const [router, redux] = [packageOf(project, ROUTER), reduxOf(values)];
    const exported = project.compiled([...project.closure(project.path)]).flatMap((it) => project.exportsOf(it));
    const own = new Set(
      exported.filter((it) => PROVIDER.test(it.name) && it.name !== tested).map((it) => home.take(it)),
    );
    /** @type {Value[]} */
    const tags = [...own].map(fixed);
    if (redux) {
      home.provide("Provider", { from: "react-redux", member: "Provider" });
      tags.unshift((script) => `Provider store={${script.declare("store", redux.code)}}`);
    }
    if (router) tags.unshift(fixed(home.provide("MemoryRouter", { from: router, member: "MemoryRouter" })));
    /** Each with the choice of it, for where it is not needed. */
    this.tags = new Map(
      tags.slice(0, MAX_PROVIDERS).map((tag) => [tag, oneOf([{ value: fixed(undefined) }, { value: tag, says: "" }])]),
    );
  }

  /** @param {Script} script */
  around(script) {
    return [...this.tags].flatMap(([tag, choice]) => (this.needed.has(tag) ? tag : choice)(script) ?? []);
  }

  /**
   * @param {import("./tw-theatre.cjs").Theatre} theatre
   * @param {import("./tw-search.cjs").Subject["probe"]} probe
   */
  async prepare(theatre, probe) {
    const renders = async () => {
      const { fault } = await theatre.play({ probe });
      return !fault || REACHES_OUT.test(fault);
    };
    if (this.tags.size === 0 || (await renders())) return;
    this.needed = new Set(this.tags.keys());
    if (!(await renders())) return this.needed.clear();
    for (const tag of this.tags.size > 1 ? this.tags.keys() : []) {
      this.needed.delete(tag);
      if (!(await renders())) this.needed.add(tag);
    }
  }
}

/** @type {(tags: string[], content: string) => string} */
const wrapped = (tags, content) => tags.reduceRight((text, it) => `<${it}>${text}</${it.split(" ")[0]}>`, content);

module.exports = { PROVIDER, Providers, ROUTER, packageOf, reduxOf, wrapped };

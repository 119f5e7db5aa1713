// Tests of Express's routes, through supertest.
"use strict";

const { importsOf } = require("./tw-home.cjs");
const { routesOf } = require("./tw-routes.cjs");
const { fixed, objectOf, oneOf } = require("./tw-script.cjs");
const { ruleOf, rulesOfChecks } = require("./tw-schemas.cjs");
const { common, leaves } = require("./tw-shapes.cjs");
const { all, isLiteral, ts } = require("./tw-syntax.cjs");
const { Use } = require("./tw-uses.cjs");

/** @typedef {import("./tw-routes.cjs").Route} Route */
/** @typedef {import("./tw-schemas.cjs").Rule} Rule */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {import("./tw-search.cjs").Subject} Subject */
/** @typedef {import("./tw-shapes.cjs").Shape} Shape */
/** @typedef {import("./tw-values.cjs").Values} Values */

const UNKNOWN_ID = "999999";
const ID = /^_?id$/;

/**
 * What a route's handlers read of a request, and what its schemas ask of it.
 * @param {Values} values
 * @param {Route} route
 */
function needsOf({ project, follower }, route) {
  const request = new Use();
  for (const { parameters } of route.functions) follower.bind(parameters[0]?.name, request);
  /** @type {Record<string, Rule | undefined>} */
  const rules = rulesOfChecks(project, route.handlers);
  const parsed = route.functions
    .flatMap((it) => all(it, ts.isCallExpression))
    .filter((it) => /\.(parse|safeParse|validate)\w*$/.test(it.expression.getText()));
  const schemas = [
    ...route.handlers.filter(ts.isCallExpression).flatMap((it) => it.arguments),
    ...parsed.map((it) => Object(it.expression).expression),
  ];
  for (const { fields } of schemas.flatMap((it) => ruleOf(project, it) ?? [])) {
    const isOfRequest = ["body", "query", "params"].some((it) => fields?.has(it));
    for (const [part, rule] of isOfRequest ? (fields ?? []) : []) rules[part] ??= rule;
    if (fields && !isOfRequest) rules[route.method === "get" ? "query" : "body"] ??= { fields };
  }
  return { request, rules };
}

/**
 * @param {Values} values
 * @param {string} name
 * @param {{ rule?: Rule, use?: Use, isOptional?: boolean, label?: string }} known
 * @returns {Value}
 */
function field(values, name, { rule, use, isOptional = rule?.isOptional, label = name }) {
  if (rule?.fields)
    return objectOf(
      [...rule.fields].map(([key, it]) => [key, field(values, key, { rule: it, use: use?.fields.get(key) })]),
    );
  const own = Object.assign(new Use(), use, rule?.kind && { kind: rule.kind });
  if (!rule) return values.of({ type: undefined, use: own, name, label, holder: "body", isOptional, depth: 1 });
  const want = { type: undefined, use: own, name: rule.format ?? name, label, isOptional, depth: 1 };
  const { least = 0, most = Infinity } = rule;
  const [text] = values.samples.texts(want.name);
  const usual =
    rule.values ??
    (rule.isFlag
      ? [true, false]
      : rule.kind === "number"
        ? [Math.min(Math.max(values.samples.numbers(name)[0], least), most)]
        : [rule.sample ?? text.padEnd(least, "s").slice(0, most)]);
  const options =
    rule.kind === "list"
      ? [{ value: fixed(`["${text}"]`), says: `${label} is given` }]
      : values.scalars.among(want, [...usual, ...own.edges]);
  const absent = { value: fixed(undefined), says: `${label} is missing` };
  return oneOf(isOptional ? [absent, ...options] : [...options, absent]);
}

/**
 * The headers that the project's tests sign in with, where they need nothing but what can be imported.
 * @param {Values} values
 */
function credentialsOf({ project, home }) {
  const calls = project.compiled(project.tests).flatMap((it) => all(it, ts.isCallExpression));
  const given = calls.filter(
    (it) =>
      /\.set$/.test(it.expression.getText()) &&
      /^(authorization|x-api-key|x-[\w-]*token)$/i.test(Object(it.arguments[0]).text),
  );
  return given.flatMap(({ arguments: [name, value] }) => {
    const known = value && project.definition(value);
    const text = known && (isLiteral(known) ? known.getText() : home.quote(value));
    return text && !/invalid|wrong|bad/i.test(text) ? [{ name: Object(name).text, text }] : [];
  })[0];
}

/**
 * @param {Values} values
 * @param {Route} route
 * @param {(script: Script) => string} app
 * @returns {(script: Script, path: string) => string}
 */
function requesting(values, route, app) {
  const { request: use, rules } = needsOf(values, route);
  const client = values.home.providePackage("request", "supertest");
  /** @param {string} part @returns {[string, Value][]} */
  const fieldsOf = (part) => {
    const [uses, declared] = [use.fields.get(part)?.fields, rules[part]?.fields];
    return [...new Set([...(declared?.keys() ?? []), ...(uses?.keys() ?? [])])].map((name) => {
      const isOptional = declared?.get(name)?.isOptional ?? part === "query";
      return [name, field(values, name, { rule: declared?.get(name), use: uses?.get(name), isOptional })];
    });
  };
  const sent = fieldsOf("body");
  const isOpen = sent.length === 0 && use.fields.has("body");
  const [query, body] = [
    objectOf(fieldsOf("query")),
    isOpen ? objectOf([["name", field(values, "name", {})]]) : objectOf(sent),
  ];
  const credentials = credentialsOf(values);
  const read = [...(use.fields.get("headers")?.fields ?? [])].filter(
    ([name]) => name !== credentials?.name.toLowerCase(),
  );
  const headers = read.map(([name, own]) => ({
    name,
    value: field(values, name, { use: own, isOptional: true, label: `the ${name} header` }),
  }));
  if (credentials && route.isGuarded)
    headers.push({
      name: credentials.name,
      value: oneOf([
        { value: fixed(credentials.text) },
        { value: fixed(undefined), says: `the ${credentials.name} header is missing` },
      ]),
    });
  return (script, path) => {
    const set = headers.map(({ name, value }) => [name, value(script)]).filter(([, text]) => text);
    const parts = [
      ...set.map(([name, text]) => `.set("${name}", ${text})`),
      `.query(${query(script)})`,
      route.method === "get" ? "" : `.send(${body(script)})`,
    ];
    return `await ${client}(${app(script)}).${route.method}(${path})${parts.filter((it) => !it.endsWith("({})") || (it.startsWith(".send") && sent.length > 0)).join("")}`;
  };
}

/**
 * An id that a store hands out depends on the tests that ran before.
 * @param {Shape} shape
 * @returns {Shape}
 */
function withoutIds(shape) {
  if (typeof shape === "string" || !("fields" in shape)) return shape;
  return {
    fields: Object.fromEntries(
      Object.entries(shape.fields).map(([key, it]) => [key, ID.test(key) ? common(it, undefined) : withoutIds(it)]),
    ),
  };
}

/**
 * @param {Values} values
 * @param {Route} route
 * @param {Route | undefined} maker The route that creates what this one is about.
 * @param {(script: Script) => string} app
 * @returns {Omit<Subject, "function">}
 */
function subjectOf(values, route, maker, app) {
  const { kit, samples } = values;
  const [send, create] = [route, maker].map((it) => it && requesting(values, it, app));
  const names = [...route.path.matchAll(/:(\w+)/g)].map((it) => it[1]);
  const uses = needsOf(values, route).request.fields.get("params")?.fields;
  /** Where the maker's response has the id. */
  let idPlace = "";
  const parameters = names.map((name, at) => {
    const use = uses?.get(name);
    const isId = /id$/i.test(name);
    const known = isId
      ? ["1"]
      : [...(use?.edges ?? []), use?.kind === "number" ? samples.numbers(name)[0] : samples.texts(name)[0]].map(String);
    /** @type {Value} */
    const created = (script) => {
      if (!idPlace || !create || at < names.length - 1 || !isId) return known[0];
      // The first request takes the usual values, whatever is varied in the second.
      const usual = Object.assign(Object.create(script), { choices: new Map(), slots: new Set() });
      return `\${${script.declare("created", create(usual, JSON.stringify(maker?.path)))}${idPlace}}`;
    };
    const odd = [
      { value: fixed(isId ? UNKNOWN_ID : "unknown"), says: `the ${name} is unknown` },
      ...(isId || use?.kind === "number" ? [{ value: fixed("abc"), says: `the ${name} is not a number` }] : []),
    ];
    return oneOf([
      { value: created },
      ...known.slice(1).map((it) => ({ value: fixed(it), says: `${name} is ${it}` })),
      ...odd,
    ]);
  });
  /** @type {WeakMap<Script, string>} */
  const written = new WeakMap();
  const look =
    "return { status: response.status, location: response.headers.location, body: tw.shape(/json/.test(response.type) ? response.body : undefined), text: tw.shape(response.text) };";
  return {
    node: route.functions.at(-1) ?? route.handlers[0],
    suite: `${route.method.toUpperCase()} ${route.path}`,
    async prepare(play) {
      if (!create) return;
      const probe = (/** @type {Script} */ script) => {
        const call = create(script, JSON.stringify(maker?.path));
        return `${script.lines.join("\n")} const response = ${call}; ${look}`;
      };
      const { seen } = await play({ ...this, function: "", probe, spoils: () => true });
      const places = seen?.status < 300 ? leaves(seen.body, ".body").map(([place]) => place) : [];
      idPlace = places.filter((it) => /\._?id$/.test(it)).sort((a, b) => a.length - b.length)[0] ?? "";
    },
    probe(script) {
      const path = route.path.replace(/:(\w+)\??/g, (_, name) => {
        const text = String(parameters[names.indexOf(name)](script));
        return text.startsWith("${") ? text : encodeURIComponent(text);
      });
      written.set(
        script,
        `const response = ${send?.(script, path.includes("${") ? `\`${path}\`` : JSON.stringify(path))};`,
      );
      return `${script.lines.join("\n")} ${written.get(script)} ${look}`;
    },
    gist: ({ seen }) =>
      JSON.stringify([seen.status, seen.location, withoutIds(seen.body)]) +
      (seen.body === "undefined" ? JSON.stringify(seen.text) : ""),
    spoils: ({ seen, script }) =>
      (route.method !== "get" && !(seen?.status >= 400)) || script.lines.some((it) => it.startsWith("const created")),
    tell({ seen, script }, again) {
      // A crash is nothing to pin, and neither is a page that Express makes up for one.
      const isStock = typeof seen.text === "string" && seen.text.startsWith('"<!DOCTYPE html>') && seen.status >= 400;
      if (seen.status >= 500 || isStock || again.some((it) => it.seen.status !== seen.status)) return undefined;
      const part = seen.body === "undefined" ? "text" : "body";
      const steady = again.reduce((shape, it) => common(shape, it.seen[part]), seen[part]);
      const isNew = route.method === "post" || script.lines.some((it) => it.startsWith("const created"));
      const isRedirect = seen.status >= 300 && seen.status < 400 && seen.location;
      const shown = isRedirect
        ? kit.equal("response.headers.location", JSON.stringify(seen.location))
        : steady === '""'
          ? []
          : kit.equal(`response.${part}`, isNew ? withoutIds(steady) : steady);
      const lines = [
        ...script.lines,
        ...(script.lines.length > 0 ? [""] : []),
        String(written.get(script)),
        "",
        ...kit.equal("response.status", String(seen.status)),
        ...shown,
      ];
      if (isRedirect) return { verb: "redirect", rest: `to ${seen.location}`, lines };
      const [, cause] =
        leaves(steady, "").find(
          ([place, text]) => /^(\.(error|message|msg))*$/.test(place) && /^".{3,50}"$/.test(text),
        ) ?? [];
      return {
        verb: "respond",
        rest: `with ${seen.status}${seen.status >= 400 && cause && script.conditions.length === 0 ? ` and ${cause}` : ""}`,
        lines,
      };
    },
  };
}

/** @param {import("./tw-workshop.cjs").Workshop} workshop */
function findRoutes(workshop) {
  const { project } = workshop;
  if (!project.version("express")) return;
  const routes = routesOf(project);
  const isOurs = (/** @type {import("typescript").Node} */ it) => it.getSourceFile() === project.file;
  // Middleware that routes share is tested on its own.
  const own = routes.filter((it) => isOurs(it.handlers[0]) || it.functions.slice(-1).some(isOurs));
  const tests = project
    .compiled(project.tests)
    .filter((it) => [...importsOf(it).values()].some(({ from }) => from === "supertest"));
  for (const [at, route] of own.entries()) {
    const handler = route.functions.at(-1) ?? route.handlers[0];
    const { exported, isRouter } = route.app ?? {};
    if (!exported || !project.version("supertest")) {
      if (isOurs(route.handlers[0]))
        workshop.defer(
          "",
          handler,
          exported
            ? "its tests need supertest, which is not installed"
            : "no module exports its application or its router",
        );
      continue;
    }
    const stem = route.path.replace(/\/:.*/, "");
    const values = workshop.valuesFor(
      tests.find((it) => stem.length > 1 && new RegExp(`["'\`]${stem.replace(/\W/g, "\\$&")}\\b`).test(it.text))
        ?.fileName,
    );
    const { home } = values;
    const name = home.take(
      isRouter || project.functionOf(exported.node) || exported.name === "app" || home.own.has(exported.name)
        ? exported
        : { ...exported, name: ["*", "default"].includes(exported.member) ? "app" : exported.name },
    );
    /** @param {Script} script */
    const app = (script) => {
      if (isRouter)
        return script.declare("app", `${home.providePackage("express", "express")}().use(express.json(), ${name})`);
      return project.functionOf(exported.node)
        ? script.declare(
            "app",
            `${/^(export )?(default )?async\b/.test(project.functionOf(exported.node)?.getText() ?? "") ? "await " : ""}${name}()`,
          )
        : name;
    };
    const maker = routes.find(
      (it) => it.method === "post" && !it.path.includes(":") && it.path === stem && route.path !== stem,
    );
    workshop.add(values, "", handler, () => {
      values.samples.turn = maker ? at + 1 : 0;
      const subject = subjectOf(values, route, maker, app);
      values.samples.turn = 0;
      return subject;
    });
  }
}

module.exports = { findRoutes };

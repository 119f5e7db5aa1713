// The headers, query and body of a request to a route, and the ways in which each may vary.
"use strict";

const { nounOf } = require("./tw-routes.cjs");
const { camel } = require("./tw-samples.cjs");
const { rulesOf } = require("./tw-schemas.cjs");
const { fixed, objectOf, objectText, oneOf } = require("./tw-script.cjs");
const { namesIn, parse } = require("./tw-syntax.cjs");
const { Use } = require("./tw-uses.cjs");

/** @typedef {import("./tw-examples.cjs").Example} Example */
/** @typedef {import("./tw-schemas.cjs").Rule} Rule */
/** @typedef {import("./tw-script.cjs").Option} Option */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {{ rule?: Rule, use?: Use, isOptional?: boolean, label?: string, given?: string, isChange?: boolean }} Known `given` is an example's value. */

const MAX_EXAMPLES = 3;
const LONG_BODY = 90;

/**
 * A field that may have to be unique differs each turn, so that tests which share a store do not collide in it.
 * @type {(name: string, source: string, turn: number) => string}
 */
const apart = (name, source, turn) =>
  turn > 0 && /(email|user_?name|slug)$/i.test(name) ? source.replace(/@|["']$/, (end) => `${turn + 1}${end}`) : source;

class Requests {
  /**
   * @param {import("./tw-values.cjs").Values} values
   * @param {import("./tw-routes.cjs").Route} route
   * @param {string | undefined} credentials The link that signs a request in.
   */
  constructor(values, route, credentials) {
    this.values = values;
    this.route = route;
    this.credentials = route.isGuarded ? credentials : undefined;
    this.rules = rulesOf(values.project, route);
    this.use = new Use();
    for (const { parameters } of route.functions) values.follower.bind(parameters[0]?.name, this.use);
  }

  /**
   * What the schemas ask of a part of the request, and what the handlers read of it.
   * @param {string} part
   * @returns {Map<string, Known>}
   */
  known(part) {
    const [uses, declared] = [this.use.fields.get(part)?.fields, this.rules[part]?.fields];
    const names = [...new Set([...(declared?.keys() ?? []), ...(uses?.keys() ?? [])])];
    return new Map(
      names.map((name) => {
        const rule = declared?.get(name);
        return [name, { rule, use: uses?.get(name), isOptional: rule?.isOptional ?? (!rule && part === "query") }];
      }),
    );
  }

  /**
   * The examples that are worth a try as the usual body.
   * @param {{ sent: Example[], documented: Example[] }} examples
   */
  fitting({ sent, documented }) {
    const known = this.known("body");
    /** @param {Example} example */
    const isWhole = (example) => [...known].every(([name, it]) => !it.rule || it.isOptional || example.has(name));
    const fits = documented.filter((example) => [...example.keys()].every((it) => known.has(it)));
    const distinct = new Map([...sent, ...fits].filter(isWhole).map((it) => [String([...it]), it]));
    return this.route.method === "get" ? [] : [...distinct.values()].slice(0, MAX_EXAMPLES);
  }

  /**
   * The values that a rule allows, the usual one first.
   * @param {string} name
   * @param {Known & { rule: Rule, label: string }} known
   * @returns {Option[]}
   */
  allowed(name, { rule, use, isOptional, label, isChange }) {
    const { samples, scalars } = this.values;
    if (rule.fields) {
      const fields = [...rule.fields].map(
        ([key, it]) =>
          /** @type {[string, Value]} */ ([
            key,
            this.field(key, { rule: it, use: use?.fields.get(key), label: `${label}.${key}` }),
          ]),
      );
      return [{ value: objectOf(fields), says: `${label} is given` }];
    }
    if (rule.kind === "list") {
      const [item] = this.allowed(name.replace(/s$/, ""), {
        rule: rule.item ?? {},
        use: use?.item,
        label: `${label}[0]`,
      });
      return [
        { value: (script) => `[${item.value(script)}]`, says: `${label} is given` },
        { value: fixed("[]"), says: `${label} is empty` },
      ];
    }
    const own = Object.assign(new Use(), use, rule.kind && { kind: rule.kind });
    const { least = 0, most = Infinity } = rule;
    /** @type {<T>(list: T[]) => T} */
    const usual = (list) => list[isChange && list.length > 1 ? 1 : 0];
    const text = usual(samples.texts(rule.format ?? name));
    const plain =
      rule.kind === "number"
        ? Math.min(Math.max(usual(samples.numbers(name)), least), most)
        : (rule.sample ?? text.padEnd(least, ` ${text}`).slice(0, most));
    const want = { type: undefined, use: own, name, label, isOptional, depth: 1 };
    return scalars.among(want, [...(rule.values ?? (rule.isFlag ? [true, false] : [plain])), ...own.edges]);
  }

  /**
   * @param {string} name
   * @param {Known} known
   * @returns {Value}
   */
  field(name, { rule, use, isOptional = rule?.isOptional, label = name, given, isChange }) {
    const { values } = this;
    if (!rule && !given) {
      const want = { type: undefined, use: use ?? new Use(), name, label, holder: "body", isOptional, depth: 1 };
      const [, other] =
        isChange && values.samples.kindOf(name) === "text" && !use?.edges.size ? values.samples.texts(name) : [];
      if (!other) return values.of(want);
      given = JSON.stringify(other);
    }
    const allowed = this.allowed(name, { rule: rule ?? {}, use, isOptional, label, isChange });
    // Beside an example, a made-up value is worth a try only if the code or its schema names it.
    const others = rule?.values || rule?.isFlag ? allowed : allowed.slice(1);
    const options = given ? [{ value: fixed(given) }, ...others] : allowed;
    const absent = { value: fixed(undefined), says: `${label} is missing` };
    const invalid = [
      ...(rule?.noun ? [{ value: fixed('"abc"'), says: `${label} is not ${rule.noun}` }] : []),
      ...(rule?.values ? [{ value: fixed('"other"'), says: `${label} is none of those allowed` }] : []),
      ...(rule?.kind === "text" && !rule.noun && Number(rule.least) > 1
        ? [{ value: fixed('"a"'), says: `${label} is too short` }]
        : []),
    ];
    // A change of nothing would show nothing.
    return oneOf(
      isOptional && !given && !isChange ? [absent, ...options, ...invalid] : [...options, absent, ...invalid],
    );
  }

  /**
   * A long body is written once at the top of its file, and a test says only how its own differs.
   * @param {[string, Value][]} fields
   * @param {Script} script
   * @param {number} turn
   */
  bodyText(fields, script, turn) {
    const { home } = this.values;
    /** @type {(of: Script) => [string, string | undefined][]} */
    const texts = (of) => fields.map(([key, value]) => [key, value(of)]);
    const usual = texts(script.usual());
    const own = texts(script).map(
      ([key, text]) => /** @type {[string, string | undefined]} */ ([key, text && apart(key, text, turn)]),
    );
    const name = camel(`valid ${this.route.method === "post" ? "" : "changed"} ${nounOf(this.route) || "body"}`);
    const isSelfContained = [...namesIn(parse(`(${objectText(usual)})`))].length === 0;
    if (objectText(usual).length < LONG_BODY || !isSelfContained || home.own.has(name)) return objectText(own);
    const changes = own.filter(([, text], at) => text !== usual[at][1]);
    script.top.add(`const ${name} = ${objectText(usual)};`);
    return changes.length === 0
      ? name
      : objectText(changes.map(([key, text]) => [key, String(text)])).replace("{", `{ ...${name},`);
  }

  /**
   * What follows the method and the path.
   * @param {Example} [example]
   * @param {boolean} [isChange] It should differ from the body that made the record.
   * @returns {(script: Script) => string}
   */
  links(example, isChange, turn = 0) {
    const { credentials, route } = this;
    /** @type {(part: Map<string, Known>) => [string, Value][]} */
    const fieldsOf = (part) => [...part].map(([name, it]) => [name, this.field(name, it)]);
    const sent = this.known("body");
    if (sent.size === 0 && !example && this.use.fields.has("body")) sent.set("name", {});
    for (const it of sent.values()) Object.assign(it, example ? { isOptional: true } : { isChange });
    for (const [name, given] of example ?? []) sent.set(name, { ...sent.get(name), given });
    const [query, body] = [objectOf(fieldsOf(this.known("query"))), fieldsOf(sent)];
    const headers = [...(this.use.fields.get("headers")?.fields ?? [])]
      .filter(([name]) => !credentials?.toLowerCase().includes(name.toLowerCase()))
      .map(([name, use]) => ({
        name,
        value: this.field(name, { use, isOptional: true, label: `the ${name} header` }),
      }));
    const signature = oneOf([
      { value: fixed(credentials) },
      ...(credentials ? [{ value: fixed(""), says: "not signed in" }] : []),
    ]);
    return (script) =>
      [
        this.credentials && signature(script),
        ...headers.map(({ name, value }) => value(script)?.replace(/.+/, (text) => `.set("${name}", ${text})`)),
        `.query(${query(script)})`.replace(".query({})", ""),
        route.method === "get" || sent.size === 0 ? "" : `.send(${this.bodyText(body, script, turn)})`,
      ].join("");
  }
}

module.exports = { Requests };

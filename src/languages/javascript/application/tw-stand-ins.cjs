// Stand-ins for the objects and functions that code calls: stubs, and what each of them gives back.
"use strict";

const { camel, thingOf } = require("./tw-samples.cjs");
const { fixed, objectText, oneOf } = require("./tw-script.cjs");
const { ts } = require("./tw-syntax.cjs");
const { Use } = require("./tw-uses.cjs");

/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {import("./tw-script.cjs").Option} Option */
/** @typedef {import("./tw-values.cjs").Want} Want */

const { TypeFlags: Flags } = ts;
const FAILURE = 'new Error("Connection lost")';
const MAX_CODES = 3;

/** @param {Use | undefined} use @returns {boolean} */
const callsMethods = (use) => [...(use?.fields.values() ?? [])].some((it) => it.result || callsMethods(it));

/**
 * Each field that an error is told apart by, with a value that it is compared with.
 * @param {Use | undefined} use
 * @returns {{ fields: string, says: string }[]}
 */
const markingsOf = (use) =>
  [...(use?.fields ?? [])].flatMap(([name, own]) =>
    [
      ...[...own.edges]
        .slice(0, MAX_CODES)
        .map((it) => ({ fields: JSON.stringify(it), says: `${name} ${JSON.stringify(it)}` })),
      ...markingsOf(own),
    ].map(({ fields, says }) => ({ fields: objectText([[name, fields]]), says })),
  );

/**
 * The errors that a call may fail with: a plain one, and those that its handler looks for.
 * @param {Use} result
 * @param {string} label
 */
const failuresOf = (result, label) => [
  { error: FAILURE, says: `${label} fails` },
  ...markingsOf(result.caught).map(({ fields, says }) => ({
    error: `Object.assign(new Error("Refused"), ${fields})`,
    says: `${label} fails with ${says}`,
  })),
];

class StandIns {
  /** @param {import("./tw-values.cjs").Values} values */
  constructor(values) {
    this.values = values;
  }

  /**
   * A function that is passed in: a stub if it is called for its effect, or else one that gives a value.
   * @type {(want: Want) => Option[]}
   */
  callback(want) {
    const { type, use, name, label, depth } = want;
    const returned = type?.getCallSignatures()[0].getReturnType();
    const awaited = returned && this.values.checker.getAwaitedType(returned);
    const isForEffect =
      awaited && !(awaited.flags & Flags.Any)
        ? awaited.flags & Flags.VoidLike
        : /^(on[A-Z]|handle[A-Z]|next$|set[A-Z]|dispatch$)/.test(name) ||
          (!use?.result?.isPassed && !use?.result?.isTested);
    if (isForEffect) {
      const key = {};
      return [
        {
          value: (script) => {
            const variable = script.declare(script.name(name, key), this.values.kit.stub());
            script.stubs.push(variable);
            return variable;
          },
        },
      ];
    }
    const result = this.values.of({
      ...want,
      type: returned,
      use: use?.result ?? new Use(),
      name: /^(children|render\w*)$/.test(name) ? "custom child" : name,
      label: `what ${label} returns`,
      isOptional: false,
      cast: undefined,
      depth: depth + 1,
    });
    return [
      {
        value: (script) => `() => ${String(result(script)).replace(/^\{.*\}$/, "($&)")}`,
        says: `${label} is a function`,
      },
    ];
  }

  /**
   * An object with only what the code uses of it, and a stub for each method.
   * @param {Want} want
   * @returns {Value}
   */
  object(want) {
    const body = this.members(want);
    const cast = want.isLoose || !this.values.home.isTyped ? undefined : (want.cast ?? "never");
    return (script) => {
      const name = script.name(want.name, body);
      const text = body(script, name);
      if (text === "{}") return cast ? `{} as ${cast}` : text;
      script.declare(name, text);
      if (!text.includes(".fn(")) script.variables.push(name);
      return cast ? `${name} as ${cast === "never" ? "" : "unknown as "}${cast}` : name;
    };
  }

  /**
   * @param {Want} want
   * @returns {(script: import("./tw-script.cjs").Script, path: string) => string}
   */
  members({ use, type, label, name: holder, depth }) {
    const members = [...(use?.fields ?? [])].map(([name, own]) => {
      const property = type?.getProperty(name);
      const inner = {
        type: property && this.values.checker.getTypeOfSymbol(property),
        use: own,
        name,
        label: `${label}.${name}`,
        holder,
        isLoose: true,
        depth: depth + 1,
      };
      if (own.result) return { name, write: this.method(inner, own), isStub: true };
      return { name, write: callsMethods(own) ? this.members(inner) : this.values.of(inner), isStub: false };
    });
    return (script, path) =>
      objectText(
        members.map(({ name, write, isStub }) => {
          const own = `${path}.${name}`;
          if (script.unused.has(own)) return [name, undefined];
          if (isStub) script.stubs.push(own);
          const text = write(script, own);
          return [name, text === "{}" ? undefined : text];
        }),
      );
  }

  /**
   * The type of a call's result once it is there, or else that of the variable which takes it.
   * @param {Use} result
   */
  typeOf({ node }) {
    const { checker } = this.values;
    const taker = node && (ts.isAwaitExpression(node.parent) ? node.parent : node);
    const types = [
      node && checker.getTypeAtLocation(node),
      taker && ts.isExpression(taker) && checker.getContextualType(taker),
    ];
    const awaited = types.map((it) => (it && checker.getAwaitedType(it)) || undefined);
    const known = awaited.find((it) => it && !(it.flags & (Flags.Any | Flags.Unknown)));
    return known && checker.getNonNullableType(known);
  }

  /** @param {import("typescript").Type | undefined} type */
  nounFor(type) {
    const item =
      type && this.values.checker.isArrayType(type) ? this.values.nounOf(type.getNumberIndexType()) : undefined;
    return item ? `${item}s` : this.values.nounOf(type);
  }

  /** @type {(want: Want, use: Use) => Value} */
  method({ name, label, holder = "", depth }, { result = new Use(), returnsOwner }) {
    const { kit, checker } = this.values;
    if (returnsOwner) return fixed(kit.stub("this"));
    const declared = result.node && checker.getTypeAtLocation(result.node);
    const type = declared && (checker.getAwaitedType(declared) ?? declared);
    const isAsync = declared && !(declared.flags & Flags.Any) ? type !== declared : result.isAwaited;
    // Express's response is not waited for.
    const isAnswer = /^(res|response)$/.test(holder) && !isAsync;
    const mayFail = result.isGuarded && !/^(res|response|logger|log)$/.test(holder);
    const failures = (mayFail ? failuresOf(result, label) : []).map(({ error, says }) => ({
      value: fixed(kit.stub(isAsync ? "reject" : "throw", error)),
      says,
    }));
    const isRead =
      result.isPassed ||
      result.isTested ||
      result.kind ||
      result.fields.size > 0 ||
      result.edges.size > 0 ||
      result.isMeasured ||
      result.isMatched;
    if (!isRead || isAnswer || (type && type.flags & Flags.VoidLike))
      return oneOf([
        { value: fixed(result.isAwaited && result.isGuarded ? kit.stub("resolve", "undefined") : kit.stub()) },
        ...failures,
      ]);
    const known = this.typeOf(result);
    const thing = thingOf(holder);
    const fetched =
      /^(?:get|find|fetch|load|create|generate|build)(?!All|One|Many|By|And|Or|Unique|First)([A-Z]\w*?)(By\w+)?$/.exec(
        name,
      )?.[1];
    const guessed = fetched
      ? camel(fetched)
      : /^(sign|encode)/.test(name)
        ? "token"
        : /^count|Count$/.test(name)
          ? "count"
          : /^(is|has|can|exists|compare)/.test(name)
            ? "isValid"
            : thing;
    const plural = /All|Many|^list/.test(name) && !guessed.endsWith("s") ? "s" : "";
    const named = result.name.replace(/^_|^(result|res|data)$/, "");
    const noun = this.nounFor(known) ?? (named || (result.fields.has("data") ? "reply" : guessed + plural));
    const want = {
      type: known,
      use: result,
      name: noun,
      label: noun,
      isLoose: true,
      depth,
    };
    const options = this.values.options({ ...want, depth: 0 }).map(({ value, says }) => ({
      value: this.values.named(want, value),
      says: says?.replace(`${noun} is empty`, `${label} returns nothing`).replace(`${noun} is`, `${label} returns`),
    }));
    const mayLack = result.isTested && !options.some((it) => /(true|false)$/.test(it.says ?? ""));
    const lack = type?.isUnion() && type.types.some((it) => it.flags & Flags.Undefined) ? "undefined" : "null";
    if (mayLack)
      options.push({
        value: fixed(lack),
        says: `${label} ${/^find/.test(name) ? "finds nothing" : `returns ${lack}`}`,
      });
    /** @type {(option: Option) => Option} */
    const stubbed = ({ value, says }) => ({
      value: (script) => kit.stub(isAsync ? "resolve" : "return", value(script)),
      says,
    });
    return oneOf([...options.map(stubbed), ...failures]);
  }
}

module.exports = { FAILURE, StandIns, callsMethods, failuresOf };

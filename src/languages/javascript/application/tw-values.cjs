// Makes inputs from a declared type, from what the code does with a value, and from its name.
"use strict";

const { DATE, camel, thingOf, words } = require("./tw-samples.cjs");
const { MAX_VARIANTS, Scalars } = require("./tw-scalars.cjs");
const { Unknowable, fixed, ifKnowable, objectOf, oneOf } = require("./tw-script.cjs");
const { FAILURE, StandIns, callsMethods } = require("./tw-stand-ins.cjs");
const { ts } = require("./tw-syntax.cjs");
const { Follower, Use } = require("./tw-uses.cjs");

/** @typedef {import("typescript").Type} Type */
/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {import("./tw-script.cjs").Option} Option */
/**
 * @typedef {object} Want
 * @property {Type | undefined} type
 * @property {Use | undefined} use Nothing if the code never looks at it.
 * @property {string} name
 * @property {string} label What a test's title calls it.
 * @property {string} [holder] The noun of what it is a field of.
 * @property {boolean} [isLoose] No compiler checks it, so it needs only the fields that matter.
 * @property {boolean} [isOptional]
 * @property {string} [cast] Its type as a test can write it.
 * @property {number} depth
 */

const { TypeFlags: Flags } = ts;
const MAX_DEPTH = 5;
const MAX_FIELDS = 16;
const MAX_SPARE_FIELDS = 5;

class Values {
  /**
   * @param {import("./tw-home.cjs").Home} home
   * @param {import("./tw-kit.cjs").Kit} kit
   * @param {import("./tw-samples.cjs").Samples} samples
   */
  constructor(home, kit, samples) {
    this.home = home;
    this.kit = kit;
    this.samples = samples;
    this.project = home.project;
    this.checker = home.project.checker;
    this.follower = new Follower(home.project);
    this.scalars = new Scalars(samples);
    this.standIns = new StandIns(this);
  }

  /**
   * A value for each parameter. Data and stand-ins get variables of their own.
   * @param {import("typescript").SignatureDeclaration} callee
   * @param {(values: Values, want: Want) => Value | undefined} [ready] Finds one that need not be made.
   */
  parameters(callee, ready) {
    const parameters = callee.parameters.filter((it) => !it.dotDotDotToken && it.name.getText() !== "this");
    const thing = thingOf(ts.findAncestor(callee, ts.isClassLike)?.name?.text ?? "");
    return parameters.map((it) => {
      const type = this.checker.getTypeAtLocation(it);
      const name = ts.isIdentifier(it.name) ? it.name.text.replace(/^_/, "") : (this.nounOf(type) ?? "options");
      const use = this.follower.bind(it.name);
      const isOptional = Boolean(it.questionToken || it.initializer);
      const cast = it.type && this.home.quote(it.type);
      const want = {
        type,
        use,
        name,
        label: name,
        holder: name === "id" ? thing : undefined,
        isOptional,
        cast,
        depth: 0,
      };
      const isIgnored = !use.node && !use.isPassed && use.fields.size === 0;
      return ready?.(this, want) ?? this.named(want, this.of(isIgnored ? { ...want, use: undefined } : want));
    });
  }

  /**
   * @param {Want} want
   * @param {Value} value
   * @returns {Value}
   */
  named({ name, cast, isLoose }, value) {
    return (script) => {
      const text = value(script);
      const isData = text !== undefined && /^\[?\{ .*\}\]?$/.test(text);
      if (!isData || (this.home.isTyped && !isLoose && !cast)) return text;
      const variable = script.declare(
        script.name(name, `${name} ${text}`),
        text,
        this.home.isTyped && !isLoose ? cast : undefined,
      );
      script.variables.push(variable);
      return variable;
    };
  }

  /** @param {Type | undefined} type */
  nounOf(type) {
    const name = (type?.aliasSymbol ?? type?.symbol)?.name ?? "";
    const isOwn = /^[A-Z]\w+/.test(name) && !/^(Array|Partial|Pick|Omit|Record|Object|Promise|Readonly\w*)$/.test(name);
    return isOwn ? camel(name.replace(/^I(?=[A-Z])|(?<=.)(Entity|Document|Model|RO|Interface|Type)$/g, "")) : undefined;
  }

  /**
   * @param {Want} want
   * @returns {Value}
   */
  of(want) {
    const { use, label, isOptional, type } = want;
    const absent = { value: fixed(undefined), says: `${label} is missing` };
    if (isOptional && !use) return absent.value;
    const members = type?.isUnion() ? type.types : [];
    const isOpen =
      !type || type.flags & (Flags.Any | Flags.Unknown) || (type.isTypeParameter() && !type.getConstraint());
    const known = !isOpen ? this.checker.getNonNullableType(type) : undefined;
    const make = () => this.options({ ...want, type: known });
    let options = isOptional ? ifKnowable(make) : make();
    if (!options) return absent.value;
    if (isOptional)
      return oneOf([
        absent,
        ...options
          .filter((it) => !/ is (0|empty)$/.test(it.says ?? "") || use?.edges.size)
          .map((it) => ({ says: `${label} is given`, ...it })),
      ]);
    // Where a type says that there may be no value, that is what a test of it is for, and not 0.
    if (members.some((it) => it.flags & (Flags.Null | Flags.Undefined)))
      options = options.filter(
        (it, at) =>
          at === 0 || !/ is (0|empty)$/.test(it.says ?? "") || !use?.isTested || use.isMeasured || use.edges.size > 0,
      );
    if (members.some((it) => it.flags & Flags.Null) && use)
      options.push({ value: fixed("null"), says: `${label} is null` });
    else if (use?.isTested && !options.some((it) => / is (true|false)$/.test(it.says ?? ""))) {
      const isStrict = this.project.options.strictNullChecks ?? this.project.options.strict;
      if (!known || want.isLoose || !isStrict || members.some((it) => it.flags & Flags.Undefined)) {
        const isField = want.depth > 0 && (!known || want.isLoose);
        options.push(isField ? absent : { ...absent, value: fixed("undefined") });
      }
    }
    const isBlank = (/** @type {Option} */ it) => Number(/ is (0|empty)$/.test(it.says ?? ""));
    return oneOf([options[0], ...options.slice(1).sort((a, b) => isBlank(a) - isBlank(b))]);
  }

  /**
   * @param {Want} want
   * @returns {Option[]}
   */
  options(want) {
    const { type, use, label, name, depth } = want;
    const { checker } = this;
    if (depth > MAX_DEPTH) throw new Unknowable(label);
    if (use?.hasher) return this.hashes(use.hasher);
    if (!type || type.flags & (Flags.Never | Flags.NonPrimitive | Flags.Unknown)) return this.untyped(want);
    if (type.flags & Flags.TypeParameter) return this.options({ ...want, type: checker.getBaseConstraintOfType(type) });
    if (type.flags & Flags.Boolean) return this.scalars.flags(want);
    if (
      (/^(ReactNode|ReactElement|Element)\b/.test(checker.typeToString(type)) && type.symbol?.name !== "Element") ||
      (checker.typeToString(type) === "Element" && type.getProperty("props"))
    )
      return type.isUnion() ? this.scalars.texts(want) : this.element(want);
    if (type.isUnion()) return this.union(type, want);
    if (type.flags & (Flags.Literal | Flags.EnumLike)) {
      const text = this.literal(type, label);
      return [{ value: fixed(text), says: `${label} is ${text.replace(/^\w+\./, "")}` }];
    }
    if (type.flags & Flags.String || (type.isIntersection() && type.types.some((it) => it.flags & Flags.String)))
      return this.scalars.texts(want);
    if (type.flags & Flags.Number) return this.numbers(want);
    if (!(type.flags & (Flags.Object | Flags.Intersection))) throw new Unknowable(label);
    const [inner, ...others] =
      type.flags & Flags.Object
        ? checker.getTypeArguments(/** @type {import("typescript").TypeReference} */ (type))
        : [];
    if (checker.isTupleType(type)) {
      const parts = [inner, ...others].map((it, at) =>
        this.of({ ...want, type: it, use: at ? undefined : use?.item, name: at ? "count" : name, depth: depth + 1 }),
      );
      return [{ value: (script) => `[${parts.map((it) => it(script)).join(", ")}]` }];
    }
    if (checker.isArrayType(type)) return this.list(want, inner);
    const made = {
      Date: `new Date("${DATE}")`,
      Error: FAILURE,
      Buffer: 'Buffer.from("Hello there")',
      Map: "new Map()",
      Set: "new Set()",
    }[String(type.symbol?.name)];
    if (made === FAILURE) return this.errors(want);
    if (made) return this.scalars.dates(want, made);
    if (type.symbol?.name === "Promise") {
      const value = this.of({
        ...want,
        type: inner,
        use: undefined,
        name: "message",
        isOptional: false,
        depth: depth + 1,
      });
      const rejected = { value: fixed(`Promise.reject(${FAILURE})`), says: `${label} rejects` };
      return [{ value: (script) => `Promise.resolve(${value(script) ?? ""})` }, rejected];
    }
    if (type.getCallSignatures().length > 0 && !callsMethods(use)) return this.standIns.callback(want);
    return this.object(want, type);
  }

  /**
   * A value at or beside a constant that a test can import is written with its name.
   * @type {(want: Want) => Option[]}
   */
  numbers(want) {
    const spellings = new Map();
    for (const [value, node] of want.use?.limits ?? []) {
      const name = ts.isIdentifier(node) && this.home.quote(node);
      if (name)
        spellings
          .set(value + 1, `${name} + 1`)
          .set(value - 1, `${name} - 1`)
          .set(value, name);
    }
    return this.scalars.numbers(want, spellings);
  }

  /**
   * A stored password: the hash of the usual one, or of another.
   * @type {(from: string) => Option[]}
   */
  hashes(from) {
    const hasher = this.home.providePackage("bcrypt", from);
    const [right, wrong] = this.samples.texts("password").map((it) => fixed(`${hasher}.hashSync("${it}", 4)`));
    return [{ value: right }, { value: wrong, says: "the password is wrong" }];
  }

  /** @type {(type: Type, label: string) => string} */
  literal(type, label) {
    const member = type.symbol?.valueDeclaration;
    if (!member || !(type.flags & Flags.EnumLike)) return this.checker.typeToString(type);
    const holder = ts.isEnumMember(member)
      ? member.parent
      : /** @type {import("typescript").EnumDeclaration} */ (member);
    const isOwn = this.project.isOwn(holder);
    if (
      !this.home.borrow(holder.name.text, isOwn ? holder.getSourceFile() : this.project.file) ||
      (!isOwn && !this.home.origins.has(holder.name.text))
    )
      throw new Unknowable(label);
    return `${holder.name.text}.${(ts.isEnumMember(member) ? member : holder.members[0]).name.getText()}`;
  }

  /** @type {(type: import("typescript").UnionType, want: Want) => Option[]} */
  union(type, want) {
    const hasFlag = type.types.some((it) => it.flags & Flags.BooleanLiteral);
    const rank = (/** @type {Type} */ it) => (it.flags & Flags.String ? 0 : it.getCallSignatures().length > 0 ? 2 : 1);
    const members = type.types.filter((it) => !(it.flags & Flags.BooleanLiteral)).sort((a, b) => rank(a) - rank(b));
    const options = members.slice(0, want.use ? MAX_VARIANTS : 1).flatMap((member) => {
      const tag =
        member.flags & Flags.Object &&
        member.getProperties().find((it) => this.checker.getTypeOfSymbol(it).isLiteral());
      const says = tag
        ? `${want.label}.${tag.name} is ${this.checker.typeToString(this.checker.getTypeOfSymbol(tag)).replace(/^\w+\./, "")}`
        : undefined;
      return (
        ifKnowable(() => this.options({ ...want, type: member }))?.map((it) => (says ? { ...it, says } : it)) ?? []
      );
    });
    if (hasFlag) options.push(...this.scalars.flags(want));
    if (options.length === 0) throw new Unknowable(want.label);
    return options;
  }

  /**
   * A plain error, and one of each built-in class that the code looks for.
   * @type {(want: Want) => Option[]}
   */
  errors({ use, label }) {
    const classes = [...(use?.classes ?? [])].filter((it) => /^\w+Error$/.test(it) && it in globalThis);
    return [
      { value: fixed(FAILURE) },
      ...classes.map((it) => ({ value: fixed(`new ${it}("Unexpected input")`), says: `${label} is a ${it}` })),
    ];
  }

  /** @type {(want: Want) => Option[]} */
  element({ label, name }) {
    if (/\.[cm]?ts$/.test(this.home.path)) throw new Unknowable(label);
    const text = name === "children" ? "Custom content" : `Custom ${words(name)}`;
    return [{ value: fixed(`<span>${text}</span>`), says: `${label} is an element` }];
  }

  /** @type {(want: Want, type: Type | undefined) => Option[]} */
  list(want, type) {
    const { use, label, depth } = want;
    if (!use && depth > 0 && !(type && type.flags & Flags.StringLike)) return [{ value: fixed("[]") }];
    const name = want.name.replace(/ies$/, "y").replace(/(List|s)$/, "");
    const item = this.of({
      ...want,
      type,
      use: use?.item,
      name,
      label: `${label}[0]`,
      isOptional: false,
      cast: undefined,
      depth: depth + 1,
    });
    const empty = { value: fixed("[]"), says: `${label} is empty` };
    return [{ value: (script) => `[${item(script)}]` }, ...(use ? [empty] : [])];
  }

  /**
   * @param {Want} want
   * @returns {Option[]}
   */
  untyped(want) {
    const { use, name, label, depth } = want;
    const loose = { ...want, type: undefined, isLoose: true };
    if (use?.result) return this.standIns.callback(loose);
    if (/^err(or)?$/.test(name) && depth === 0 && (use?.classes.size || !use?.fields.size)) return this.errors(want);
    if (use?.kind === "list" || (use?.isMeasured && !use.kind && name.endsWith("s")))
      return this.list(loose, undefined);
    if (use?.kind === "date") return this.scalars.dates(want, `new Date("${DATE}")`);
    if (use && use.fields.size > 0) return this.object(loose, undefined);
    const [edge] = use?.edges ?? [];
    const kind = use?.kind ?? { string: "text", boolean: "flag" }[String(typeof edge)] ?? this.samples.kindOf(name);
    const isOnlyTested = use?.isTested && !use.isPassed;
    if (kind === "flag" || (!kind && isOnlyTested && depth > 0)) return this.scalars.flags(want);
    if (kind === "number") return this.numbers(want);

    if (kind === "text" || (depth > 0 && want.holder)) return this.scalars.texts(want);
    if (/^(|req|request|res|response|ctx|context|options)$/.test(name)) return [{ value: fixed("{}") }];
    if (name === "next") return this.standIns.callback(loose);
    // What is only handed on needs no more than an identity.
    if (want.isLoose || use?.isPassed) return [{ value: fixed(name.endsWith("s") ? "[{ id: 1 }]" : "{ id: 1 }") }];
    throw new Unknowable(label);
  }

  /** @type {(want: Want, type: Type | undefined) => Option[]} */
  object(want, type) {
    const { use, label, depth } = want;
    if (
      callsMethods(use) &&
      (!type ||
        [...(use?.fields.keys() ?? [])].some((it) => this.isMethod(type.getProperty(it))) ||
        type.getProperties().some((it) => this.isMethod(it)) ||
        type.isClass())
    )
      return [{ value: this.standIns.object(want) }];
    const properties = type?.getProperties() ?? [];
    const required = properties.filter((it) => !(it.flags & ts.SymbolFlags.Optional));
    const isHeavy = required.length > MAX_FIELDS || required.some((it) => this.isMethod(it));
    if (!isHeavy || want.isLoose) {
      const make = () => this.fields(want, type);
      const fields = depth > 0 ? make() : ifKnowable(make);
      if (fields) return [{ value: objectOf(fields) }];
    }
    if (depth > 0 && !use) throw new Unknowable(label);
    return [{ value: this.standIns.object(want) }];
  }

  /** @param {import("typescript").Symbol | undefined} property */
  isMethod(property) {
    return Boolean(property && property.flags & ts.SymbolFlags.Method);
  }

  /**
   * @param {Want} want
   * @param {Type | undefined} type
   * @returns {[string, Value][]}
   */
  fields(want, type) {
    const { use, isLoose, depth } = want;
    const properties = (type?.getProperties() ?? []).filter((it) => depth < 0 || !this.isMethod(it));
    const holder = this.nounOf(type) ?? want.name;
    const isPlain = (/** @type {import("typescript").Symbol} */ it) => {
      const own = this.checker.getNonNullableType(this.checker.getTypeOfSymbol(it));
      return (own.isUnion() ? own.types : [own]).some((it) => it.flags & (Flags.String | Flags.Number));
    };
    const isRequired = (/** @type {import("typescript").Symbol} */ it) => !(it.flags & ts.SymbolFlags.Optional);
    // What is handed on whole shows more with a few fields in it.
    const isHandedOn = !use || use.isPassed;
    const spare =
      properties.length > 2 * MAX_FIELDS || !isHandedOn ? [] : properties.filter(isPlain).slice(0, MAX_SPARE_FIELDS);
    const declared = properties.filter(
      (it) => use?.fields.has(it.name) || spare.includes(it) || (!isLoose && isRequired(it)),
    );
    const isOpen = !type || isLoose || type.getStringIndexType();
    const names = new Set([...declared.map((it) => it.name), ...(isOpen ? (use?.fields.keys() ?? []) : [])]);
    if (names.size === 0 && isLoose && properties.some((it) => it.name === "id")) names.add("id");
    return [...names].map((name) => {
      const property = type?.getProperty(name);
      const own =
        use?.fields.get(name) ??
        (property && !isRequired(property) && use && spare.includes(property) ? new Use() : undefined);
      const isRead = Boolean(own?.node && !own.isTested && !own.edges.size && (own.fields.size > 0 || name === "id"));
      const isOptional = Boolean(property && !isRequired(property)) && !isRead && !(isLoose && !own?.isTested);
      const fieldType = property ? this.checker.getTypeOfSymbol(property) : type?.getStringIndexType();
      const label = want.label ? `${want.label}.${name}` : name;
      return [name, this.of({ type: fieldType, use: own, name, label, holder, isLoose, isOptional, depth: depth + 1 })];
    });
  }
}

module.exports = { Values };

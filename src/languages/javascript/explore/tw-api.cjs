// Describes what a test can import from a module, and how each thing is called.
"use strict";

const { readFileSync } = require("fs");
const { createRequire } = require("module");
const path = require("path");

const NAME = /^[A-Za-z$][\w$]*$/;
const RESERVED = /^(default|delete|new|in|class|function|switch|case|try|catch|throw|void|with|import|export)$/;
const BUILT_IN = ["constructor", "length", "name", "prototype", "arguments", "caller"];

/** @param {Function} value */
function isClass(value) {
  return (
    /^class\b/.test(String(value)) ||
    (/^[A-Z]/.test(value.name) && Object.getOwnPropertyNames(value.prototype ?? {}).length > 1)
  );
}

/**
 * @param {object} holder
 * @returns {[string, PropertyDescriptor][]}
 */
function members(holder) {
  return Object.entries(Object.getOwnPropertyDescriptors(holder)).filter(
    ([name]) => NAME.test(name) && !BUILT_IN.includes(name),
  );
}

/**
 * @param {string} name
 * @param {Function} type
 */
function classEntries(name, type) {
  /** @type {object[]} */
  const entries = [{ function: `${type.name}.constructor`, callee: `new ${name}`, constructs: name }];
  const seen = new Set();
  for (let base = type; base?.prototype && base !== Object; base = Object.getPrototypeOf(base)) {
    for (const [member, { value, get }] of members(base.prototype)) {
      const entry = { function: `${base.name}.${member}`, receiver: name };
      if (seen.has(member)) continue;
      seen.add(member);
      if (typeof value === "function") entries.push({ ...entry, callee: `{0}.${member}` });
      if (get) entries.push({ ...entry, form: `{0}.${member}`, parameters: [] });
    }
  }
  return entries;
}

/**
 * The members of a class and of its instances, with "iterator" if they can be iterated.
 * @param {Function} type
 */
function traitsOf(type) {
  const traits = ["constructor", ...Object.getOwnPropertyNames(type).filter((it) => !BUILT_IN.includes(it))];
  for (let it = type.prototype; it && it !== Object.prototype; it = Object.getPrototypeOf(it))
    traits.push(...Object.getOwnPropertyNames(it));
  if (Symbol.iterator in Object(type.prototype)) traits.push("iterator", "size", "length");
  return traits;
}

/**
 * Fake timers that also replace `Date` came with Jest 27.
 * @param {string} file
 * @param {string | null} timers
 */
function canFreeze(file, timers) {
  try {
    return (
      timers === "vi" ||
      (timers === "jest" && parseInt(createRequire(file)("jest/package.json").version) >= 27)
    );
  } catch {
    return false;
  }
}

/**
 * @param {any} exported
 * @param {string} file
 * @param {string | null} timers
 */
function describe(exported, file, timers) {
  /** @type {Record<string, any>} */
  const scope = {};
  /** @type {Record<string, { whole: boolean }>} */
  const names = {};
  const sole = typeof exported === "function" ? exported : exported?.default;
  for (const [name, value] of Object.entries(typeof exported === "function" ? {} : (exported ?? {}))) {
    if (NAME.test(name) && !RESERVED.test(name)) [scope[name], names[name]] = [value, { whole: false }];
  }
  if (sole && !Object.values(scope).includes(sole)) {
    const stem = path.parse(file).name.replace(/\W+(\w?)/g, (_, letter) => letter.toUpperCase());
    const variable = /([\w$]+)\s*=\s*module\.exports\s*=/.exec(readFileSync(file, "utf8"))?.[1];
    const name = [sole.name, variable, stem, "subject"].find(
      (it) => NAME.test(it ?? "") && !RESERVED.test(it) && !it.endsWith("_default"),
    );
    [scope[name], names[name]] = [sole, { whole: true }];
  }
  const entries = [];
  /** @type {Record<string, string[]>} */
  const constants = {};
  /** @type {Record<string, string[]>} */
  const traits = {};
  for (const [name, value] of Object.entries(scope)) {
    if (typeof value === "function") {
      entries.push(...(isClass(value) ? classEntries(name, value) : [{ function: value.name || name, callee: name }]));
      if (isClass(value)) traits[name] = traitsOf(value);
    }
    if (Object(value) !== value || Array.isArray(value)) continue;
    const own = members(value);
    for (const [member] of own.filter(([, it]) => typeof it.value === "function")) {
      entries.push({ function: `${value.name || name}.${member}`, callee: `${name}.${member}` });
    }
    if (
      /^[A-Z]/.test(name) &&
      own.length > 0 &&
      own.every(([, it]) => ["string", "number"].includes(typeof it.value))
    ) {
      constants[name] = own.map(([member]) => `${name}.${member}`);
    }
  }
  return { scope, api: { entries, names, constants, traits, can_freeze: canFreeze(file, timers) } };
}

module.exports = { describe };

// A test's statements as they are put together, from values that have variants.
"use strict";

/** @typedef {(script: Script) => string | undefined} Value Its source; nothing if it is left out. */
/** @typedef {{ value: Value, says?: string }} Option `says` completes "when …". */
/** @typedef {Option[]} Slot The first option is the usual one. */

const RESERVED =
  /^(result|response|screen|render|request|app|default|function|class|new|delete|package|test|it|expect|import|export|in|case)$/;

/** No sensible input can be had. */
class Unknowable extends Error {}

/**
 * Nothing if no sensible input can be had.
 * @template T
 * @param {() => T} make
 */
function ifKnowable(make) {
  try {
    return make();
  } catch (error) {
    if (error instanceof Unknowable) return undefined;
    throw error;
  }
}

class Script {
  /** @type {string[]} */
  lines = [];
  /** @type {Set<string>} The statements that it needs at the top of its file. */
  top = new Set();
  /** @type {Set<Slot>} Those that it came across. */
  slots = new Set();
  /** @type {string[]} How it departs from the usual. */
  conditions = [];
  /** @type {string[]} The variables that hold data. */
  variables = [];
  /** @type {string[]} The expressions that name its stubs. */
  stubs = [];
  /** @type {Map<unknown, string>} */
  names = new Map();
  /** @type {Set<string>} What it needs set up and put back, by the kit's name for it. */
  surroundings = new Set();

  /**
   * @param {Map<Slot, number>} choices
   * @param {Set<string>} unused The stubs to leave out.
   * @param {(name: string) => boolean} isTaken
   */
  constructor(choices, unused, isTaken) {
    this.choices = choices;
    this.unused = unused;
    this.isTaken = isTaken;
  }

  /**
   * The same script, for a part that takes the usual values whatever is varied in the rest.
   * @returns {Script}
   */
  usual() {
    return Object.assign(Object.create(this), { choices: new Map(), slots: new Set(), conditions: [] });
  }

  /** @param {Slot} slot */
  pick(slot) {
    const at = this.choices.get(slot) ?? 0;
    const { value, says } = slot[at];
    const { length } = this.conditions;
    this.slots.add(slot);
    const text = value(this);
    // What is said of a part says that the whole is there.
    const isImplied = this.conditions.length > length && says?.endsWith(" is given");
    if (at > 0 && says && !isImplied && !this.conditions.includes(says)) this.conditions.push(says);
    return text;
  }

  /**
   * A variable's name that hides nothing. The same `key` gets the same name.
   * @param {string} wanted
   * @param {unknown} key
   */
  name(wanted, key) {
    const taken = new Set(this.names.values());
    const upper = wanted.replace(/^./, (it) => it.toUpperCase());
    const isFree = (/** @type {string} */ it) => !taken.has(it) && !this.isTaken(it) && !RESERVED.test(it);
    const name =
      this.names.get(key) ??
      [taken.has(wanted) || isFree(wanted) ? wanted : `sample${upper}`, `other${upper}`, `third${upper}`].find(
        isFree,
      ) ??
      `${wanted}${taken.size}`;
    this.names.set(key, name);
    return name;
  }

  /**
   * @param {string} name
   * @param {string} text
   * @param {string} [type]
   */
  declare(name, text, type) {
    const line = `const ${name}${type ? `: ${type}` : ""} = ${text};`;
    if (!this.lines.includes(line)) this.lines.push(line);
    return name;
  }
}

/**
 * @param {string | undefined} text
 * @returns {Value}
 */
const fixed = (text) => () => text;

/**
 * @param {Option[]} options
 * @returns {Value}
 */
const oneOf = (options) => (options.length === 1 ? options[0].value : (script) => script.pick(options));

/** @param {string} name */
const keyOf = (name) => (/^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name));

/**
 * @param {[string, string | undefined][]} fields
 */
function objectText(fields) {
  const given = fields.filter(([, text]) => text !== undefined);
  const texts = given.map(([name, text]) => (name === text ? name : `${keyOf(name)}: ${text}`));
  return texts.length > 0 ? `{ ${texts.join(", ")} }` : "{}";
}

/**
 * @param {[string, Value][]} fields
 * @returns {Value}
 */
const objectOf = (fields) => (script) => objectText(fields.map(([name, value]) => [name, value(script)]));

/**
 * @param {Value[]} values
 * @param {Script} script
 */
function argumentsText(values, script) {
  const texts = values.map((it) => it(script));
  while (texts.length > 0 && texts.at(-1) === undefined) texts.pop();
  return texts.map(String).join(", ");
}

/** Code for an object that has each expression's value under its text. @param {string[]} expressions */
const byName = (expressions) => `{ ${expressions.map((it) => `"${it}": ${it}`)} }`;

module.exports = { Script, Unknowable, argumentsText, byName, fixed, ifKnowable, keyOf, objectOf, objectText, oneOf };

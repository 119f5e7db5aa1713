// Turns results into source text that a test can compare them with.
"use strict";

const MAX_ITEMS = 40;
const MAX_LENGTH = 600;
const NAME = /^[A-Za-z$][\w$]*$/;

class Observer {
  /**
   * @param {Record<string, any>} scope What a test can import.
   * @param {{ root: string, source: string }} load
   */
  constructor(scope, load) {
    this.scope = scope;
    this.root = load.root;
    const declared = load.source.matchAll(/\b(?:private|protected)\s+(?:readonly\s+)?([\w$]+)/g);
    this.hidden = new Set(Array.from(declared, (found) => found[1]));
  }

  /** @param {any} value */
  className(value) {
    return Object.keys(this.scope).find((name) => value?.constructor === this.scope[name] && this.scope[name]);
  }

  /** @param {Record<string, unknown>} subjects */
  state(subjects) {
    return Object.entries(subjects).flatMap(([subject, it]) =>
      this.views(it, 0).map(([view, value]) => ({ subject, view, value })),
    );
  }

  /**
   * @param {any} value
   * @returns {string | undefined} Nothing if no source text stands for the value.
   */
  literal(value, depth = 0) {
    const text = depth > 6 ? undefined : this.spell(value, depth + 1);
    return text && text.length <= MAX_LENGTH && !text.includes(this.root) ? text : undefined;
  }

  /**
   * @param {any} value
   * @param {number} depth
   * @returns {string | undefined}
   */
  spell(value, depth) {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "symbol" || typeof value === "function") return undefined;
    if (Object(value) !== value) return Object.is(value, -0) ? "-0" : String(value);
    if (value instanceof Date) return Number.isNaN(+value) ? undefined : `new Date("${value.toISOString()}")`;
    const type = Object.getPrototypeOf(value)?.constructor;
    if (type === RegExp) return String(value);
    if (![Array, Set, Map, Object].includes(type) || (type !== Object && (value.length ?? value.size) > MAX_ITEMS))
      return undefined;
    if (type === Array && Object.keys(value).length !== value.length) return undefined;
    /** @type {string[]} */
    const items = [];
    for (const item of type === Object ? Object.values(value) : value) {
      const text = this.literal(item, depth);
      if (text === undefined || items.push(text) > MAX_ITEMS) return undefined;
    }
    if (type === Object) return `{${Object.keys(value).map((key, at) => `${JSON.stringify(key)}: ${items[at]}`)}}`;
    return type === Array ? `[${items}]` : `new ${type.name}([${items}])`;
  }

  /**
   * Ways to look at a value, as forms around `{0}`, each with what it shows.
   * @param {any} value
   * @param {number} depth
   * @returns {string[][]}
   */
  views(value, depth) {
    const text = this.literal(value);
    if (text !== undefined) return [["{0}", text]];
    if (depth > 1 || typeof value !== "object") return [];
    if (Array.isArray(value)) return this.each(value, depth);
    const found = [];
    for (const [form, look] of this.looks(value)) {
      try {
        found.push(...this.views(look(), depth + 1).map(([view, shown]) => [view.replace("{0}", () => form), shown]));
      } catch {
        // A view that fails is not offered.
      }
    }
    return found;
  }

  /**
   * @param {unknown[]} items
   * @param {number} depth
   */
  each(items, depth) {
    if (items.length > MAX_ITEMS || Object.keys(items).length !== items.length) return [];
    const seen = Array.from(items, (item) => new Map(/** @type {[string, string][]} */ (this.views(item, depth))));
    const shared = [...(seen[0]?.keys() ?? [])].filter(
      (view) => !view.includes("=>") && seen.every((it) => it.has(view)),
    );
    return shared.map((view) => [
      `{0}.map((item) => ${view.replace("{0}", "item")})`,
      `[${seen.map((it) => it.get(view))}]`,
    ]);
  }

  /**
   * @param {any} value
   * @returns {Generator<[string, () => unknown]>}
   */
  *looks(value) {
    if (this.className(value) && value.toString !== Object.prototype.toString)
      yield ["String({0})", () => String(value)];
    if (value instanceof Error) yield ["{0}.message", () => value.message];
    if (ArrayBuffer.isView(value) && value.byteLength <= MAX_ITEMS)
      yield ["Array.from({0})", () => Array.from(/** @type {any} */ (value))];
    for (const name of Object.keys(ArrayBuffer.isView(value) ? {} : value).slice(0, MAX_ITEMS)) {
      if (NAME.test(name) && !this.hidden.has(name)) yield [`{0}.${name}`, () => value[name]];
    }
  }
}

module.exports = { MAX_ITEMS, Observer };

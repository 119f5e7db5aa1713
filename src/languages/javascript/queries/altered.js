// Alters a value within its type. A `Result` mutant passes one value through `altered`.
// It is put on one line, so comments stand on lines of their own and statements end in semicolons.
// It may be compiled to an old target, so it uses no generators, spreads or async functions.

/**
 * @param {any} value Never changed.
 * @param {number} depth
 * @returns {any} A different value of the same type, or else `value`.
 */
function altered(value, depth) {
  // The module under test may have its own `Map` or `Date`.
  const { Array, BigInt, Date, Error, Map, Math, Object, Proxy, Reflect, RegExp, Set } = globalThis;
  /** @param {any} inner */
  const next = (inner) => altered(inner, depth + 1);
  if (value === null || depth > 4) return value;
  switch (typeof value) {
    case "boolean":
      return !value;
    case "number":
      if (Math.abs(value) < 1e15) return value < 0 ? value - 1 : value + 1;
      return 1;
    case "bigint":
      return value + BigInt(value < 0 ? -1 : 1);
    case "string":
      return (value === value.toUpperCase() ? value.toLowerCase() : value.toUpperCase()) + "X";
    case "function":
      return new Proxy(value, { apply: (target, self, args) => next(Reflect.apply(target, self, args)) });
    case "object":
      break;
    default:
      return value;
  }
  if (typeof value.then === "function") return value.then(next);
  if (Array.isArray(value)) {
    const items = value.map(next);
    return items.concat(items.length > 0 ? items.slice(-1) : [0]);
  }
  // A tag, unlike `instanceof`, holds across the realms that jest makes.
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (tag === "Date") return new Date(value.getTime() + 90061000);
  if (tag === "RegExp") return new RegExp("(?:" + value.source + ")X", value.flags);
  if (tag === "Error")
    return Object.setPrototypeOf(Object.assign(new Error(next(value.message)), value), Object.getPrototypeOf(value));
  if (tag === "Set") return new Set(next(Array.from(value)));
  if (tag === "Map") {
    const map = new Map(value.size > 0 ? [] : [["X", 1]]);
    value.forEach((/** @type {any} */ item, /** @type {any} */ key) => map.set(key, next(item)));
    return map;
  }
  if (/^(Uint|Int|Float|Big).*Array$/.test(tag)) return value.map(next);
  if (/(Generator|Iterator)$/.test(tag)) {
    /** @param {any} step */
    const alterStep = (step) => (step.done ? step : { done: false, value: next(step.value) });
    const iterator = Object.create(value);
    iterator.next = (/** @type {any} */ sent) => {
      const step = value.next(sent);
      return step.then ? step.then(alterStep) : alterStep(step);
    };
    iterator.return = value.return && value.return.bind(value);
    return iterator;
  }
  if (tag !== "Object") return value;
  const copy = Object.create(Object.getPrototypeOf(value));
  // Of a React element, only what it shows is altered.
  const keys = value.$$typeof ? ["props"] : Object.keys(value);
  const fields = Object.getOwnPropertyDescriptors(value);
  keys.forEach((key) => {
    if (fields[key] && "value" in fields[key]) fields[key].value = next(value[key]);
  });
  if (keys.length > 0) return Object.defineProperties(copy, fields);
  // An instance with no keys may have private fields, which a copy would lack.
  const isPlain = !Object.getPrototypeOf(Object.getPrototypeOf(value) || copy);
  return isPlain ? Object.assign(copy, { X: 1 }) : value;
}

module.exports = altered;

// What a test can check of a page, in Testing Library's words.
"use strict";

const { camel } = require("./tw-samples.cjs");

/** @typedef {import("./tw-page.cjs").Thing} Thing */
/**
 * @typedef {object} Fact
 * @property {string} key
 * @property {string} value
 * @property {string} verb With `rest`, how a title says it.
 * @property {string} rest
 * @property {string[]} lines
 * @property {string} [awaited] The check that waits for it.
 * @property {string} [of] The key of the element that it is a trait of.
 * @property {boolean} [isTelling] A trait that is worth checking even where nothing is compared.
 * @property {boolean} [isShared] It is of a store, and tells something only where the component has changed it.
 * @property {"read" | "write"} [request] It is of a request that was sent.
 * @property {Fact} [lacking] The fact that it does not hold.
 * @property {Fact} [broadly] The same of all texts that are `like` it but for their numbers.
 * @property {RegExp} [like]
 */

/**
 * With jest-dom's matchers, or else with the DOM's own properties.
 * @param {import("./tw-kit.cjs").Kit} kit
 * @param {boolean} hasMatchers
 * @returns {(element: string, matcher: string, property: string, value: string) => string[]}
 */
function checksOf(kit, hasMatchers) {
  return (element, matcher, property, value) =>
    hasMatchers ? [`expect(${element}).${matcher};`] : kit.equal(element + property, value);
}

/**
 * @param {Thing} thing
 * @param {ReturnType<typeof checksOf>} check
 * @returns {Fact[]}
 */
function traitsOf({ query, label, traits }, check) {
  const element = query ? `screen.getBy${query}` : "container.firstChild";
  return Object.entries(traits).map(([trait, value]) => {
    const [kind, name] = trait.split(" ");
    const [text, isOn] = [JSON.stringify(value), value === "true"];
    const base = { key: `${query} ${trait}`, value, of: query || "root" };
    /** @type {(verb: string, rest: string, matcher: string, property: string, expected?: string) => Fact} */
    const fact = (verb, rest, matcher, property, expected = value) => ({
      ...base,
      verb,
      rest,
      lines: check(element, matcher, property, expected),
    });
    if (kind === "disabled")
      return {
        ...fact(isOn ? "disable" : "enable", label, isOn ? "toBeDisabled()" : "toBeEnabled()", ".disabled"),
        isTelling: isOn,
      };
    if (kind === "checked")
      return fact(isOn ? "check" : "uncheck", label, `${isOn ? "" : "not."}toBeChecked()`, ".checked");
    if (kind === "value")
      return value === '""'
        ? fact("clear", label, 'toHaveValue("")', ".value")
        : fact("show", `${value} in ${label}`, `toHaveValue(${value})`, ".value");
    /** @type {(...parts: Parameters<typeof fact>) => Fact} */
    const lack = (...parts) => ({ ...fact(...parts), key: `no ${base.key}` });
    if (kind === "style") {
      const [matcher, property] = [`toHaveStyle({ ${camel(name)}: ${text} })`, `.style.${camel(name)}`];
      return {
        ...fact("style", `${label} with ${name}: ${value}`, matcher, property, text),
        lacking: lack("drop", `${name}: ${value} from ${label}`, `not.${matcher}`, property, '""'),
      };
    }
    if (kind === "attribute")
      return {
        ...fact("set", `${name} on ${label}`, `toHaveAttribute("${name}", ${text})`, `.getAttribute("${name}")`, text),
        isTelling: /^(href|src)$/.test(name),
      };
    const [matcher, property] = [`toHaveClass("${name}")`, `.classList.contains("${name}")`];
    return {
      ...fact("give", `${label} the class "${name}"`, matcher, property),
      lacking: lack("drop", `the class "${name}" from ${label}`, `not.${matcher}`, property, "false"),
    };
  });
}

/**
 * @param {Thing[]} page
 * @param {ReturnType<typeof checksOf>} check
 * @returns {Fact[]}
 */
function factsOf(page, check) {
  if (page.length === 0)
    return [
      {
        key: "empty",
        value: "",
        verb: "render",
        rest: "nothing",
        lines: check("container", "toBeEmptyDOMElement()", ".innerHTML", '""'),
      },
    ];
  const presences = page.map(({ query, label }) => {
    if (!query) return { key: "root", value: "", verb: "", rest: "", lines: [], of: "nothing" };
    /** @param {string} element */
    const isThere = (element) => check(element, "toBeInTheDocument()", ".isConnected", "true");
    /** @type {(sought: string, rest: string) => Fact} */
    const absence = (sought, rest) => ({
      key: `no ${query}`,
      value: "",
      verb: "omit",
      rest,
      lines: check(`screen.queryBy${sought}`, "not.toBeInTheDocument()", "", "null"),
    });
    const text = /^Text\("([^"\\]*\d[^"\\]*)"\)$/.exec(query)?.[1];
    const like = text && RegExp(`^${text.replace(/[$()*+.?[\]^{|}]/g, "\\$&").replace(/\d+/g, "\\d+")}$`);
    const lacking = {
      ...absence(query, label),
      ...(like && { broadly: { ...absence(`Text(${like})`, label.replace(/\d+/g, "N")), like } }),
    };
    const [awaited] = isThere(`(await screen.findBy${query})`);
    return {
      key: query,
      value: "",
      verb: "show",
      rest: label,
      lines: isThere(`screen.getBy${query}`),
      awaited: awaited.replace(/^expect\(\((.*\))\)\)\./, "expect($1)."),
      lacking,
    };
  });
  // Text says more of what a component was given than its fixed controls do.
  presences.sort((a, b) => Number(/^Role\("(?!heading)/.test(a.key)) - Number(/^Role\("(?!heading)/.test(b.key)));
  return [...presences, ...page.flatMap((it) => traitsOf(it, check))];
}

module.exports = { checksOf, factsOf };

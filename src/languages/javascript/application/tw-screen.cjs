// What a test can check of a page, and what a user can do on it, in Testing Library's words.
"use strict";

const { camel } = require("./tw-samples.cjs");

/** @typedef {import("./tw-page.cjs").Thing & { choice?: string }} Thing */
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
 * @property {Fact} [lacking] The fact that it does not hold.
 * @property {Fact} [broadly] The same of all texts that are `like` it but for their numbers.
 * @property {RegExp} [like]
 */

const PRESSABLE = /^(button|checkbox|radio|switch|tab|menuitem)$/;
const MAX_BUTTONS = 6;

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

/**
 * @param {{ now: Thing[], later: Thing[] }} seen
 * @param {import("./tw-samples.cjs").Samples} samples
 * @returns {import("./tw-search.cjs").Step[]}
 */
function stepsOn({ now, later }, samples) {
  const usable = later.filter((it) => it.query && it.traits.disabled !== "true");
  /** @param {Thing} thing */
  const find = ({ query }) =>
    now.some((it) => it.query === query) ? `screen.getBy${query}` : `await screen.findBy${query}`;
  const fields = usable.filter(
    (it) =>
      it.input &&
      !/^(checkbox|radio|submit|button|file|hidden)$/.test(it.input) &&
      (it.choice || /^(""|null)$/.test(it.traits.value)),
  );
  /** @param {Thing} field */
  const fill = (field) => {
    const name = /^(email|password|url|search)$/.test(String(field.input))
      ? String(field.input)
      : field.name || (/"(.*)"/.exec(field.label)?.[1] ?? "text");
    const text =
      field.choice ??
      { number: String(samples.numbers(name)[0]), date: "2024-03-15" }[String(field.input)] ??
      samples.texts(samples.kindOf(name) ? name : "title")[0];
    return `fireEvent.change(${find(field)}, { target: { value: ${JSON.stringify(text)} } });`;
  };
  const presses = usable.filter((it) => PRESSABLE.test(it.role ?? "")).slice(0, MAX_BUTTONS);
  const says = fields.length > 1 ? "filling in the form" : `filling in ${fields[0]?.label}`;
  const enter = usable.filter((it) => it.input === "text" && it.traits.value !== '""').slice(0, 1);
  return [
    ...(fields.length > 0 ? [{ says, write: () => fields.map(fill) }] : []),
    ...presses.map((it) => ({
      says: `clicking ${it.label.replace(/^the (".*") button$/, "$1")}`,
      write: () => [`fireEvent.click(${find(it)});`],
    })),
    ...enter.flatMap((it) =>
      ["Enter", "Escape"].map((key) => ({
        says: `pressing ${key}`,
        write: () => [`fireEvent.keyDown(${find(it)}, { key: "${key}" });`],
      })),
    ),
  ];
}

module.exports = { checksOf, factsOf, stepsOn };

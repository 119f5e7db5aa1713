// Reads a rendered page as Testing Library's queries find it. It runs inside the project's runner.
"use strict";

/**
 * @typedef {object} Thing An element that one query finds.
 * @property {string} query What follows `getBy`; empty for the element that was rendered.
 * @property {string} label What a test's title calls it.
 * @property {string} [role]
 * @property {string} [input] The type of a field.
 * @property {string} [name] A field's name.
 * @property {string} [choice] The last option of a list.
 * @property {string[]} handlers The events, such as "KeyUp", that are handled on it or around it, and that no earlier thing stands for.
 * @property {Record<string, string>} traits Its states, attributes, classes and styles.
 */

const ROLES = [
  "heading",
  "button",
  "link",
  "img",
  "textbox",
  "searchbox",
  "spinbutton",
  "checkbox",
  "radio",
  "switch",
  "combobox",
  "tab",
  "menuitem",
  "alert",
  "status",
  "dialog",
  "progressbar",
];
const ATTRIBUTES =
  /^(href|src|title|placeholder|aria-(expanded|pressed|selected|current|invalid|busy|checked|live|valuenow))$/;
/** As CSS-in-JS libraries and CSS modules make them. */
const MADE_UP = /\b(go|css-|sc-|jsx-)[a-zA-Z\d]{5,}|_[a-z\d]{5,}/;
const MAX_TEXT = 80;

/** @param {any} element */
function traitsOf(element) {
  /** @type {Record<string, string>} */
  const traits = {};
  for (const { name, value } of element.attributes) if (ATTRIBUTES.test(name)) traits[`attribute ${name}`] = value;
  // Beside its own mark, styled-components puts a hash of letters alone.
  const isStyled = /\bsc-/.test(element.className);
  for (const name of element.classList)
    if (!MADE_UP.test(name) && !(isStyled && /^[a-zA-Z]{4,8}$|sc-/.test(name))) traits[`class ${name}`] = "true";
  for (const name of Array.from(element.style ?? [])) {
    const value = element.style.getPropertyValue(name);
    if (!MADE_UP.test(value)) traits[`style ${name}`] = value;
  }
  if ("disabled" in element) traits.disabled = String(element.disabled);
  if (/^(checkbox|radio)$/.test(element.type)) traits.checked = String(element.checked);
  else if (/^(INPUT|TEXTAREA|SELECT)$/.test(element.tagName))
    traits.value = element.type === "number" ? String(element.value || null) : JSON.stringify(element.value);
  return traits;
}

/** React keeps an element's props on it, under a key that ends at random. @param {any} element */
function handlersOf(element) {
  const key = Object.keys(element).find((it) => /^__react(Props|EventHandlers)\$/.test(it));
  const props = Object.entries(key ? element[key] : {});
  return props.flatMap(([name, it]) => (/^on[A-Z]/.test(name) && it ? [name.slice("on".length)] : []));
}

/**
 * @param {any} library
 * @returns {Thing[]}
 */
function pageOf({ screen }) {
  const { body } = Object(globalThis).document;
  /** @type {Map<any, Thing>} */
  const things = new Map();
  /** @type {(element: any, query: string, label: string, role?: string) => void} */
  const add = (element, query, label, role) => {
    const isField = /^(INPUT|TEXTAREA|SELECT)$/.test(element.tagName);
    const field = isField && {
      input: element.type,
      name: element.name || element.id,
      choice: element.options?.[element.options.length - 1]?.value,
    };
    if (!things.has(element))
      things.set(element, { query, label, role, ...field, handlers: [], traits: traitsOf(element) });
  };
  /** @param {any} element */
  const textOf = (element) =>
    [...element.childNodes]
      .map((it) => (it.nodeType === it.TEXT_NODE ? it.textContent : ""))
      .join("")
      .trim()
      .replace(/\s+/g, " ");
  for (const role of ROLES) {
    const names = new Map();
    const found = screen.queryAllByRole(role, {
      name: (/** @type {string} */ name, /** @type {any} */ element) => names.set(element, name),
    });
    for (const [element, name] of names) {
      const isAlone = [...names.values()].filter((it) => it === name).length === 1;
      if (name && isAlone && name.length <= MAX_TEXT)
        add(
          element,
          `Role("${role}", { name: ${JSON.stringify(name)} })`,
          `the "${name}" ${role.replace("img", "image").replace(/textbox|searchbox|spinbutton|combobox/, "field")}`,
          role,
        );
      else if (found.length === 1 && !textOf(element)) add(element, `Role("${role}")`, `the ${role}`, role);
    }
  }
  for (const element of body.querySelectorAll(":not(script, style, option)")) {
    const ways = {
      LabelText: element.labels?.[0]?.textContent.trim(),
      PlaceholderText: element.placeholder,
      Text: textOf(element),
      TestId: element.dataset?.testid,
    };
    for (const [by, text] of Object.entries(ways)) {
      if (!text || text.length > MAX_TEXT || screen[`queryAllBy${by}`](text).length !== 1) continue;
      add(
        element,
        `${by}(${JSON.stringify(text)})`,
        { Text: `"${text}"`, TestId: `the ${text} element` }[by] ?? `the "${text}" field`,
      );
    }
  }
  for (const element of body.querySelectorAll("*")) {
    const inside = things.get(element) ?? [...things].find(([it]) => element.contains(it))?.[1];
    inside?.handlers.push(...handlersOf(element));
  }
  const root = body.lastElementChild?.firstElementChild;
  if (root) add(root, "", "its root");
  return [...things.values()];
}

module.exports = { pageOf };

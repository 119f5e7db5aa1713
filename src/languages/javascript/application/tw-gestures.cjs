// What a user can do on a page, in Testing Library's words.
"use strict";

const { words } = require("./tw-samples.cjs");

/** @typedef {import("./tw-page.cjs").Thing} Thing */
/** @typedef {import("./tw-search.cjs").Step} Step */
/** @typedef {{ handler: string, says: (label: string) => string, details?: string }} Gesture */

const PRESSABLE = /^(button|checkbox|radio|switch|tab|menuitem)$/;
const MAX_BUTTONS = 6;
/** Three targets of one gesture are likely to be rows of a list. */
const MAX_TARGETS = 2;
const POINTING = {
  Click: "clicking",
  DoubleClick: "double-clicking",
  MouseEnter: "hovering over",
  MouseOver: "hovering over",
  MouseLeave: "moving off",
  Focus: "focusing",
  Blur: "leaving",
};
/** @type {Record<string, string | undefined>} By the type of a field. */
const FORMATS = {
  date: "2024-03-15",
  time: "10:30",
  "datetime-local": "2024-03-15T10:30",
  month: "2024-03",
  color: "#336699",
};
const KEY_TEST = /\b(key|code|keyCode) [!=]==? (?:["']([A-Z]\w+| )["']|(\d{1,2})\b)/g;
/** @type {Record<string, string | undefined>} */
const KEY_NAMES = { 13: "Enter", 27: "Escape", 32: "Space", " ": "Space" };

/**
 * Those that the target's own code has a handler for. Components of a package have many more.
 * @param {import("./tw-project.cjs").Project} project
 * @returns {Gesture[]}
 */
function gesturesOf(project) {
  const text = [...project.closure(project.path)].map((it) => project.text(it)).join("\n");
  const keys = new Map(
    [...text.matchAll(KEY_TEST)].map(([, field, name, number]) => [
      `${field}: ${number ?? `"${name}"`}`,
      KEY_NAMES[name ?? number] ?? name ?? `key ${number}`,
    ]),
  );
  const pressing = ["KeyDown", "KeyUp", "KeyPress"].flatMap((handler) =>
    [...keys].map(([field, key]) => ({
      handler,
      says: () => `pressing ${key}`,
      // React passes on no press that lacks a character.
      details: `{ ${field}${handler === "KeyPress" && key === "Enter" ? ", charCode: 13" : ""} }`,
    })),
  );
  const pointing = Object.entries(POINTING).map(([handler, verb]) => ({
    handler,
    says: (/** @type {string} */ label) => `${verb} ${label}`,
  }));
  return [...pointing, ...pressing].filter((it) => text.includes(`on${it.handler}`));
}

/**
 * @param {Thing[]} now
 * @param {Thing[]} later Once the page has settled.
 * @param {import("./tw-samples.cjs").Samples} samples
 * @param {Gesture[]} gestures
 * @returns {Step[]}
 */
function stepsOn(now, later, samples, gestures) {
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
    // A label may go on after the word that matters.
    const label = words(/"(.*)"/.exec(field.label)?.[1] ?? "").split(" ");
    const starts = label.map((_, at) => label.slice(0, label.length - at).join(" "));
    const typed = /^(email|password|url|search)$/.exec(String(field.input))?.[0];
    const name =
      [typed, field.name, ...starts].find((it) => it && /text|number/.test(String(samples.kindOf(it)))) ?? "title";
    const isNumber = field.input === "number" || samples.kindOf(name) === "number";
    const text =
      field.choice ??
      FORMATS[String(field.input)] ??
      String(isNumber ? samples.numbers(name)[0] : samples.texts(name)[0]);
    return `fireEvent.change(${find(field)}, { target: { value: ${JSON.stringify(text)} } });`;
  };
  const presses = usable.filter((it) => PRESSABLE.test(it.role ?? ""));
  const says = fields.length > 1 ? "filling in the form" : `filling in ${fields[0]?.label}`;
  const others = gestures.flatMap(({ handler, says, details }) => {
    const targets = usable.filter(
      (it) => it.handlers.includes(handler) && !(handler === "Click" && presses.includes(it)),
    );
    const event = handler.replace(/^./, (it) => it.toLowerCase());
    return targets.slice(0, MAX_TARGETS).map((it) => ({
      says: says(it.label),
      write: () => [`fireEvent.${event}(${find(it)}${details ? `, ${details}` : ""});`],
    }));
  });
  return [
    ...(fields.length > 0 ? [{ says, write: () => fields.map(fill) }] : []),
    ...presses.slice(0, MAX_BUTTONS).map((it) => ({
      says: `clicking ${it.label.replace(/^the (".*") button$/, "$1")}`,
      write: () => [`fireEvent.click(${find(it)});`],
    })),
    ...others,
  ];
}

module.exports = { gesturesOf, stepsOn };

// The texts, numbers, flags and dates that are worth giving, from a name and from what the code compares it with.
"use strict";

const { DATE } = require("./tw-samples.cjs");
const { fixed } = require("./tw-script.cjs");

/** @typedef {import("./tw-script.cjs").Option} Option */
/** @typedef {import("./tw-values.cjs").Want} Want */

const MAX_VARIANTS = 8;
const UNKNOWN_ID = "999999";
const USUALLY_TRUE = /(visible|active|enabled|valid|open|published|verified|ok|success)$/i;

class Scalars {
  /** @param {import("./tw-samples.cjs").Samples} samples */
  constructor(samples) {
    this.samples = samples;
  }

  /**
   * @param {Want} want
   * @param {(string | number | boolean)[]} values
   * @param {Map<unknown, string>} [spellings]
   * @returns {Option[]}
   */
  among({ label, use, isOptional }, values, spellings) {
    const options = [...new Set(values)].slice(0, use ? MAX_VARIANTS : 1).map((it) => {
      const text = spellings?.get(it) ?? JSON.stringify(it);
      return { value: fixed(text), says: `${label} is ${it === "" ? "empty" : text}` };
    });
    if (isOptional && typeof values[0] !== "boolean" && !use?.edges.size) options[0].says = `${label} is given`;
    return options;
  }

  /** @param {Want} want */
  flags(want) {
    const usual = USUALLY_TRUE.test(want.name) || Boolean(want.isOptional);
    return this.among(want, [usual, !usual]);
  }

  /** @param {Want} want */
  texts(want) {
    const { use } = want;
    const isNumeral = use?.kind === "number";
    const [usual, other] = isNumeral
      ? this.samples.numbers(want.name).map(String)
      : this.samples.texts(want.name, want.holder);
    const edges = [...(use?.edges ?? [])].filter((it) => it !== undefined).map(String);
    // A text that the code compares with its own words is one of them.
    const values =
      isNumeral || this.samples.kindOf(want.name) === "text" || edges.includes("")
        ? [usual, ...edges]
        : [...edges, ...(edges.length > 0 ? ["other"] : [usual])];
    return this.among(want, [
      ...values,
      ...(use?.isMatched && other ? [other] : []),
      ...(use?.isTested || use?.isMeasured ? [""] : []),
    ]);
  }

  /** @type {(want: Want, spellings: Map<number, string>) => Option[]} */
  numbers(want, spellings) {
    const { use } = want;
    const [usual, other = usual + 1] = this.samples.numbers(want.name);
    const edges = [...(use?.edges ?? [])].filter((it) => typeof it === "number");
    const values = [usual, ...edges, ...(use?.isMatched ? [other, usual * 10] : []), ...(use?.isTested ? [0] : [])];
    const unknown = { value: fixed(UNKNOWN_ID), says: `${want.label} is unknown` };
    const isReference = /[a-z]Id$|_id$/.test(want.name) && use?.isPassed;
    return [...this.among(want, values, spellings), ...(isReference ? [unknown] : [])];
  }

  /** @type {(want: Want, usual: string) => Option[]} */
  dates({ label, use }, usual) {
    const around = usual.includes(DATE) && (use?.isMatched || use?.kind) ? ["2024-03-01", "2024-04-01"] : [];
    return [
      { value: fixed(usual) },
      ...around.map((day) => ({ value: fixed(`new Date("${day}")`), says: `${label} is ${day}` })),
    ];
  }
}

module.exports = { MAX_VARIANTS, Scalars, UNKNOWN_ID };

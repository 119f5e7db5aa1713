// A stand-in for `fetch`, with an answer for each method that the code sends.
"use strict";

const { STATUS_CODES } = require("http");

const { fixed, ifKnowable, objectText, oneOf } = require("./tw-script.cjs");
const { FAILURE } = require("./tw-stand-ins.cjs");
const { Use } = require("./tw-uses.cjs");

/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {import("./tw-values.cjs").Values} Values */

const FETCH = "globalThis.fetch";

/** The method in the text of a call, or of its arguments as they were seen. @param {string} text */
const methodIn = (text) => /\bmethod\W+(post|put|patch|delete)\b/i.exec(text)?.[1].toUpperCase() ?? "GET";

/** What `unused` calls one answer. @param {string} method */
const answerKey = (method) => `${FETCH} ${method}`;

/**
 * Whole records where their type is known, and else the fields that the code reads.
 * @type {(values: Values, use: Use) => Value}
 */
function bodyOf(values, use) {
  const type = values.standIns.typeOf(use);
  const name = values.standIns.nounFor(type) ?? (use.name || "data");
  const want = { type, use: Object.assign(use, { isTested: false }), name, label: name, depth: 0 };
  const value = (type && ifKnowable(() => values.of(want))) ?? values.of({ ...want, isLoose: true });
  return values.named({ ...want, isLoose: true }, value);
}

/** @type {(values: Values, response: Use, request: string) => Value} */
function answerTo(values, { fields }, request) {
  const known = [...(fields.get("status")?.edges ?? [])].filter((it) => typeof it === "number");
  const [json, text] = ["json", "text"].map((it) => fields.get(it)?.result);
  const body = json && bodyOf(values, json);
  /** @type {(status: number) => Value} */
  const answer = (status) => (script) => {
    const isOk = status < 400;
    /** @type {[string, string | undefined][]} */
    const parts = [
      ["ok", String(isOk)],
      ["status", String(status)],
      ["statusText", JSON.stringify(STATUS_CODES[status])],
      [
        "json",
        body &&
          `async () => ${isOk ? String(body(script)).replace(/^\{.*/, "($&)") : '({ message: "Try again later" })'}`,
      ],
      ["text", text && `async () => "${isOk ? "Saved" : "Try again later"}"`],
    ];
    return objectText(parts.filter(([name]) => name === "ok" || fields.has(name)));
  };
  const refusals =
    fields.has("ok") || fields.has("status")
      ? new Set([500, ...known.filter((it) => it >= 400 && STATUS_CODES[it])])
      : [];
  return oneOf([
    { value: answer(known.find((it) => it >= 200 && it < 300) ?? 200) },
    ...[...refusals].map((it) => ({ value: answer(it), says: `${request} gets status ${it}` })),
  ]);
}

/**
 * @param {Values} values
 * @param {Map<string, Use>} requests By method.
 * @returns {Value} A stub.
 */
function fetchStub(values, requests) {
  const { home, kit } = values;
  const answers = [...requests].map(([method, { result = new Use() }]) => ({
    method,
    value: answerTo(values, result, requests.size > 1 ? `the ${method}` : "the request"),
  }));
  /** @type {Value} */
  const answering = (script) => {
    const used = answers.filter((it) => !script.unused.has(answerKey(it.method)));
    if (used.length === 1) return kit.stub("resolve", used[0].value(script));
    const table = objectText(used.map((it) => [it.method, it.value(script)]));
    const name = script.declare(
      script.name("responses", answers),
      table,
      home.isTyped ? "Record<string, unknown>" : undefined,
    );
    return `${kit.mocks}.fn(async (_url, init) => ${name}[init?.method ?? "GET"]${home.isTyped ? " as Response" : ""})`;
  };
  const isGuarded = [...requests.values()].some((it) => it.result?.isGuarded);
  const failure = { value: fixed(kit.stub("reject", FAILURE)), says: "fetch fails" };
  return oneOf([{ value: answering }, ...(isGuarded ? [failure] : [])]);
}

module.exports = { FETCH, answerKey, fetchStub, methodIn };

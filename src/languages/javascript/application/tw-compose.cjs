// Writes one test as a whole file, in the manner of the file that it will join.
"use strict";

const { Layout } = require("./tw-layout.cjs");
const { namesIn, parse } = require("./tw-syntax.cjs");

/**
 * Less the variables that nothing uses, and needless blank lines.
 * @param {string[]} lines
 * @returns {string[]}
 */
function tidied(lines) {
  const kept = lines.flatMap((line, at) => {
    const [, name, value] = /^const (\w+)(?::[^=]*)? = (.*)$/.exec(line) ?? [];
    if (!name || namesIn(parse(lines.slice(at + 1).join("\n"))).has(name)) return [line];
    return /^(await )?[\w.]+\(/.test(value) && !value.includes(".fn(") ? [value] : [];
  });
  const spaced = kept.filter((line, at) => line || (kept[at - 1] && kept.slice(at).some(Boolean)));
  return String(spaced) === String(lines) ? lines : tidied(spaced);
}

/**
 * @param {import("./tw-kit.cjs").Kit} kit
 * @param {import("./tw-search.cjs").Pick} pick
 * @param {import("./tw-script.cjs").Script} script
 * @param {import("./tw-search.cjs").Told} told
 * @param {string[]} data The declarations that its suite has for all its tests.
 */
function compose(kit, { subject, cause, aside }, script, { verb, rest, lines }, data) {
  const { suite, opening, shared = [], within } = subject;
  const { home } = kit;
  const layout = new Layout(home.model, home.project.order);
  const isFlat = kit.checks === "Context";
  const saysShould =
    (home.model.match(/\b(it|test)\(["'`]should /g) ?? []).length * 2 >
    (home.model.match(/\b(it|test)\(/g) ?? []).length;
  const [earlier, conditions] = [true, false].map((isEarlier) =>
    [...script.conditions, ...(cause ? [cause] : [])]
      .filter((it) => it !== aside && it.startsWith("after ") === isEarlier)
      // Credentials are made up, which is why they are refused.
      .map((it) =>
        /^with 40[13]/.test(rest)
          ? it.replace(/(authorization|token|key)( header)? is given$/i, "$1$2 is not valid")
          : it,
      ),
  );
  const does = saysShould ? `should ${verb}` : verb.replace(/(s|sh|ch)$/, "$1e") + "s";
  const title = [
    does,
    rest,
    ...earlier,
    conditions.length > 0
      ? `when ${conditions.join(" and ").replace(/^([^ ]+) is given and ([^ ]+) is given/, "$1 and $2 are given")}`
      : "",
  ]
    .filter(Boolean)
    .join(" ")
    .concat(aside ? `, also when ${aside}` : "");
  const hoisted = isFlat ? [] : data.filter((it) => lines.includes(it));
  const body = tidied(lines.filter((it) => !hoisted.includes(it)));
  const own = [
    ...(within ?? [{ title: shared.length > 0 ? suite : home.titleFor(suite), shared }]),
    ...(opening ? [{ title: opening, shared: [] }] : []),
  ];
  const { title: setting, kept, before, after } = kit.surroundings(script.surroundings);
  const hooksAround = [kept, before && `beforeEach(() => { ${before} });`, `afterEach(() => { ${after} });`];
  const suites = [
    ...own.map((it, at) => (at < own.length - 1 ? it : { ...it, shared: [...it.shared, ...hoisted] })),
    ...(after ? [{ title: setting, shared: hooksAround.filter(Boolean) }] : []),
  ];
  const behaviour = [opening ? `${suite}.${opening}` : suite, title].join(" ");
  const around = isFlat ? [] : suites;
  const keyword = isFlat || (/^\s*test\(/m.test(home.model) && !/^\s*it\(/m.test(home.model)) ? "test" : "it";
  /** @type {(depth: number, text: string) => string} */
  const line = (depth, text) => layout.step.repeat(depth) + text;
  const end = layout.hasSemicolons ? "});" : "})";
  const test = [
    ...around.flatMap((it, depth) => [
      line(depth, `describe(${layout.string(it.title)}, () => {`),
      ...it.shared.map(
        (code) => `${code.includes("\n") ? line(depth + 1, code) : layout.statement(code, depth + 1)}\n`,
      ),
    ]),
    line(
      around.length,
      `${keyword}(${layout.string(isFlat ? behaviour : title)}, ${body.some((it) => /\bawait /.test(it)) ? "async " : ""}(${isFlat ? "t" : ""}) => {`,
    ),
    ...body.map((it) => layout.statement(it, around.length + 1)),
    ...[...around, title].map((_, depth) => line(depth, end)).reverse(),
  ].join("\n");
  const [loads, hooks] = [true, false].map((isLoad) =>
    [...home.needs, ...home.preamble(test), ...script.top].filter((it) => /^(import|require)\b/.test(it) === isLoad),
  );
  const header = [...loads, ...home.header([...hooks, test].join("\n"))];
  const parts = [header, hooks].map((it) =>
    it.map((code) => (code.includes("\n") ? code : layout.statement(code, 0))).join("\n"),
  );
  return {
    behaviour,
    code: `${home.environment && `${home.environment}\n`}${[...parts, test].filter(Boolean).join("\n\n")}\n`,
  };
}

module.exports = { compose };

// Writes a test's data once: near copies as changes of the first, and what several tests declare alike in their suite.
"use strict";

const { namesIn, parse, ts } = require("./tw-syntax.cjs");

/** Shorter data reads better where it is used. */
const LONG = 100;

/** @param {string} line */
function dataIn(line) {
  const [statement] = parse(line).statements;
  const [it] = statement && ts.isVariableStatement(statement) ? statement.declarationList.declarations : [];
  if (!it?.initializer || !ts.isObjectLiteralExpression(it.initializer) || line.length < LONG) return undefined;
  const fields = new Map(it.initializer.properties.map((field) => [field.name?.getText(), field.getText()]));
  const start = line.slice(0, it.initializer.getStart());
  return line.includes(".fn(") ? undefined : { name: it.name.getText(), start, fields, names: namesIn(it.initializer) };
}

/**
 * @param {string[]} lines
 * @param {string[]} changed The variables that the code under test changes.
 */
function withSpreads(lines, changed) {
  const data = lines.map(dataIn);
  return lines.map((line, at) => {
    const own = data[at];
    for (const earlier of own ? data.slice(0, at) : []) {
      if (
        !own ||
        !earlier ||
        changed.includes(earlier.name) ||
        [...earlier.fields.keys()].some((it) => !own.fields.has(it))
      )
        continue;
      const differing = [...own.fields]
        .filter(([key, text]) => earlier.fields.get(key) !== text)
        .map(([, text]) => text);
      const text = `${own.start}{ ${[`...${earlier.name}`, ...differing].join(", ")} };`;
      if (text.length * 2 < line.length) return text;
    }
    return line;
  });
}

/**
 * The declarations that one suite's tests can share: those of plain data that none changes or declares otherwise.
 * @param {{ lines: string[], changed: string[] }[]} tests
 */
function sharedBy(tests) {
  const lines = tests.flatMap((it) => it.lines);
  return [...new Set(lines)].filter((line) => {
    const data = dataIn(line);
    const namesakes = lines.filter((it) => data && new RegExp(`^const ${data.name}\\b`).test(it));
    const isPlain = data?.names.size === 0 && !tests.some((it) => it.changed.includes(data.name));
    return isPlain && namesakes.length > 1 && namesakes.every((it) => it === line);
  });
}

module.exports = { sharedBy, withSpreads };

// Marks each statement and each way out of a decision, so that a run shows which it took. Types stay as they are.
"use strict";

const { all, hasBody, lineOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {{ node: Node, line: number, decision?: number[] }} Mark `decision` has the lines that a coverage tool may put a branch on. */

const RECORDER = "\nfunction twMark(at) { (globalThis.twMarks = globalThis.twMarks || {})[at] = true; }\n";

/** @type {(node: Node) => node is import("typescript").BinaryExpression} */
const isLogical = (node) => ts.isBinaryExpression(node) && ["&&", "||", "??"].includes(node.operatorToken.getText());

/** @param {import("typescript").SourceFile} file */
function marked(file) {
  /** @type {Mark[]} */
  const marks = [];
  /** @type {{ start: number, end: number, before: string, after: string }[]} */
  const wraps = [];
  /** @type {(node: Node, decision?: Node) => number} */
  const add = (node, decision) => {
    const whole =
      decision && ts.findAncestor(decision, (it) => !isLogical(it.parent) && !ts.isParenthesizedExpression(it.parent));
    return marks.push({ node, line: lineOf(node), decision: whole && [lineOf(decision), lineOf(whole)] }) - 1;
  };
  /** @type {(node: Node, before: string, after: string) => void} */
  const wrap = (node, before, after) => void wraps.push({ start: node.getStart(), end: node.end, before, after });
  /** @type {(node: Node, decision?: Node) => void} */
  const before = (node, decision) => wrap(node, `(twMark(${add(node, decision)}), `, ")");

  for (const node of all(file, /** @returns {it is Node} */ (it) => Boolean(ts.findAncestor(it.parent, hasBody)))) {
    const { parent } = node;
    const isSuper = node.getText().startsWith("super(");
    if (ts.isStatement(node) && !ts.isBlock(node) && !isSuper && !ts.isLabeledStatement(parent)) {
      const isListed = "statements" in parent;
      wrap(node, `${isListed ? "" : "{"}twMark(${add(node)});`, isListed ? "" : "}");
    }
    if (ts.isArrowFunction(parent) && parent.body === node && !ts.isBlock(node)) before(node);
    if (ts.isIfStatement(node)) {
      wrap(
        node.thenStatement,
        `{twMark(${add(node, node)});`,
        node.elseStatement ? "}" : `} else {twMark(${add(node, node)});}`,
      );
      if (node.elseStatement) wrap(node.elseStatement, `{twMark(${add(node, node)});`, "}");
    } else if (ts.isConditionalExpression(node)) {
      for (const way of [node.whenTrue, node.whenFalse]) before(way, node);
    } else if (isLogical(node)) {
      before(node.right, node);
    } else if ((ts.isParameter(node) || ts.isBindingElement(node)) && node.initializer) {
      before(node.initializer, node);
    } else if (
      ts.isPropertyAccessExpression(node) &&
      node.questionDotToken &&
      !ts.isOptionalChain(parent) &&
      !ts.isDeleteExpression(parent)
    ) {
      const holder = node.expression.getText();
      if (!/[(=]|\+\+|--/.test(holder))
        wrap(node, `(twMark((${holder}) == null ? ${add(node, node)} : ${add(node, node)}), `, ")");
    }
  }
  // Of two around the same text, the earlier is outside.
  const edits = wraps.flatMap(({ start, end, before, after }, order) => [
    { at: start, rank: [1, start - end, order], text: before },
    { at: end, rank: [0, end - start, -order], text: after },
  ]);
  edits.sort((a, b) => a.at - b.at || a.rank[0] - b.rank[0] || a.rank[1] - b.rank[1] || a.rank[2] - b.rank[2]);
  const parts = edits.map(({ at, text }, index) => file.text.slice(edits[index - 1]?.at ?? 0, at) + text);
  const text = (parts.join("") + file.text.slice(edits.at(-1)?.at ?? 0)).replace(/^#!.*/, "");
  return { marks, text: `// @ts-nocheck\n${text}${RECORDER}` };
}

module.exports = { marked };

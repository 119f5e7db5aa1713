// TypeScript's compiler, which also reads JavaScript, and small helpers for its trees.
"use strict";

/** @typedef {import("typescript").Node} Node */

/** @type {typeof import("typescript")} */
const ts = require(String(process.env.TW_LOOP_TYPESCRIPT));

/**
 * @template {Node} T
 * @param {Node} root
 * @param {(node: Node) => node is T} test
 * @returns {T[]} In the order of the text.
 */
function all(root, test) {
  /** @type {T[]} */
  const found = [];
  /** @param {Node} node */
  const visit = (node) => {
    if (test(node)) found.push(node);
    ts.forEachChild(node, visit);
  };
  visit(root);
  return found;
}

/**
 * @param {Node | undefined} node
 * @returns {node is import("typescript").FunctionLikeDeclaration & { body: Node }}
 */
function hasBody(node) {
  return Boolean(node && ts.isFunctionLike(node) && "body" in node && node.body);
}

/** @param {Node} node */
function isLiteral(node) {
  return /^(-?\d[\d._]*|true|false)$/.test(node.getText()) || ts.isStringLiteralLike(node);
}

/** @param {string} text */
function parse(text, name = "test.tsx") {
  return ts.createSourceFile(name, text, ts.ScriptTarget.Latest, true);
}

/**
 * The names that code takes from the scope around it, and those that it declares.
 * @param {Node} code
 */
function namesIn(code) {
  /** @param {Node} node */
  const isLabel = (node) =>
    (Object(node.parent).name === node && !ts.isShorthandPropertyAssignment(node.parent)) ||
    (Object(node.parent).right === node && ts.isQualifiedName(node.parent));
  return new Set(all(code, ts.isIdentifier).flatMap((it) => (isLabel(it) ? [] : [it.text])));
}

/** @param {Node} node */
function lineOf(node) {
  return node.getSourceFile().getLineAndCharacterOfPosition(node.getStart()).line + 1;
}

/**
 * The name that a chain of members and calls starts with.
 * @param {Node} node
 * @returns {Node}
 */
function rootOf(node) {
  return ts.isPropertyAccessExpression(node) || ts.isCallExpression(node) ? rootOf(node.expression) : node;
}

module.exports = { all, hasBody, isLiteral, lineOf, namesIn, parse, rootOf, ts };

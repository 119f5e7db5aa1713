// Reads a test file's suites: which stand around a node, and what their tests share.
"use strict";

const { all, rootOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */

const DECLARES_TESTS = /^[xf]?(describe|suite|context|it|test)$/;

/** @param {Node} statement */
function declaresTests(statement) {
  return all(statement, ts.isCallExpression).some((it) => DECLARES_TESTS.test(rootOf(it).getText()));
}

/**
 * The suites that a node is in, outermost first. Nothing if one is made in a loop or has a computed title.
 * @param {Node} node
 */
function suitesAround(node) {
  const suites = [];
  for (let at = node.parent; at; at = at.parent)
    if (ts.isCallExpression(at) && /^(describe|context)$/.test(rootOf(at).getText())) suites.unshift(at);
  const isPlain = (/** @type {import("typescript").CallExpression} */ it) =>
    ts.isIdentifier(it.expression) &&
    ts.isStringLiteralLike(it.arguments[0]) &&
    Object(it.arguments[1]).body?.statements;
  return suites.every(isPlain) ? suites : undefined;
}

/**
 * What the tests of a file or of a suite share.
 * @param {Node} holder
 * @returns {import("typescript").Statement[]}
 */
function setUpOf(holder) {
  const { statements = [] } = ts.isCallExpression(holder) ? Object(Object(holder.arguments[1]).body) : Object(holder);
  return statements.filter((/** @type {Node} */ it) => !declaresTests(it));
}

/** @param {import("typescript").Statement} statement */
function declaredBy(statement) {
  if (ts.isFunctionDeclaration(statement)) return statement.name ? [statement.name.text] : [];
  const names = ts.isVariableStatement(statement) ? statement.declarationList.declarations.map((it) => it.name) : [];
  return names
    .flatMap((it) => all(it, ts.isIdentifier).filter((name) => Object(name.parent).name === name))
    .map((it) => it.text);
}

module.exports = { declaredBy, setUpOf, suitesAround };

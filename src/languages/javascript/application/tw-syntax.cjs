// TypeScript's compiler, which also reads JavaScript, and small helpers for its trees.
"use strict";

/** @typedef {import("typescript").Node} Node */
/** @typedef {{ from: string, member: string, isType?: boolean }} Origin `member` may be "default" or "*". */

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

/**
 * @param {import("typescript").SourceFile} file
 * @returns {Map<string, Origin>}
 */
function importsOf(file) {
  const found = new Map();
  for (const { importClause, moduleSpecifier } of file.statements.filter(ts.isImportDeclaration)) {
    const from = Object(moduleSpecifier).text;
    const { name, namedBindings: named } = importClause ?? {};
    if (name) found.set(name.text, { from, member: "default" });
    if (named && ts.isNamespaceImport(named)) found.set(named.name.text, { from, member: "*" });
    for (const it of named && ts.isNamedImports(named) ? named.elements : [])
      found.set(it.name.text, { from, member: (it.propertyName ?? it.name).text });
  }
  for (const { name, initializer } of file.statements
    .filter(ts.isVariableStatement)
    .flatMap((it) => it.declarationList.declarations)) {
    const [, from, member] = /^require\(["'](.+)["']\)(?:\.(\w+))?$/.exec(initializer?.getText() ?? "") ?? [];
    if (from && ts.isIdentifier(name)) found.set(name.text, { from, member: member ?? "*" });
    for (const it of from && ts.isObjectBindingPattern(name) ? name.elements : [])
      found.set(it.name.getText(), { from, member: (it.propertyName ?? it.name).getText() });
  }
  return found;
}

/** The calls that are chained onto one. @type {(call: Node) => import("typescript").CallExpression[]} */
const linksAfter = ({ parent }) =>
  ts.isPropertyAccessExpression(parent) && ts.isCallExpression(parent.parent)
    ? [parent.parent, ...linksAfter(parent.parent)]
    : [];

/** The module that the first name of an expression is imported from. @param {Node} node */
const moduleOf = (node) => importsOf(node.getSourceFile()).get(rootOf(node).getText())?.from;

module.exports = { all, hasBody, importsOf, isLiteral, lineOf, linksAfter, moduleOf, namesIn, parse, rootOf, ts };

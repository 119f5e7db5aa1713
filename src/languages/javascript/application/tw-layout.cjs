// Breaks a test's statements over lines, in the project's quotes and indentation.
"use strict";

const { all, parse, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */

/**
 * The calls of a chain of methods, in order.
 * @param {Node} node
 * @returns {import("typescript").CallExpression[]}
 */
function linksOf(node) {
  return ts.isCallExpression(node) && ts.isPropertyAccessExpression(node.expression)
    ? [...linksOf(node.expression.expression), node]
    : [];
}

class Layout {
  /**
   * @param {string} model A test file whose habits to follow.
   * @param {{ width: number, quote: string }} style
   */
  constructor(model, { width, quote }) {
    this.width = width;
    this.quote = model ? (model.split("'").length > model.split('"').length ? "'" : '"') : quote;
    this.step = /^(\t| {2}| {4})(?=[^\s*])/m.exec(model)?.[1] ?? "  ";
    this.hasSemicolons = !model || /;$/m.test(model);
  }

  /**
   * @param {string} code One statement.
   * @param {number} depth
   */
  statement(code, depth) {
    if (code === "") return "";
    const margin = this.step.repeat(depth);
    const [node] = parse(this.requoted(code)).statements;
    const text = margin + this.fold(node, margin, margin.length, 0);
    return this.hasSemicolons ? text : text.replace(/;$/gm, "");
  }

  /** @param {string} text */
  string(text) {
    const quote =
      text.includes(this.quote) && !text.includes(this.quote === "'" ? '"' : "'")
        ? this.quote === "'"
          ? '"'
          : "'"
        : this.quote;
    return quote + JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll(quote, `\\${quote}`) + quote;
  }

  /** @param {string} code */
  requoted(code) {
    const strings = all(parse(code), ts.isStringLiteral).filter((it) => !ts.isJsxAttribute(it.parent));
    return strings.reduceRight(
      (text, it) => text.slice(0, it.getStart()) + this.string(it.text) + text.slice(it.end),
      code,
    );
  }

  /**
   * @param {Node} node
   * @param {string} margin Of the line that it starts on.
   * @param {number} used Columns before it.
   * @param {number} tail Columns after it.
   * @returns {string}
   */
  fold(node, margin, used, tail) {
    const flat = node.getText();
    const hasBlock = all(node, ts.isBlock).some((it) => it.statements.length > 0);
    if (!hasBlock && used + flat.length + tail <= this.width) return flat;
    const inner = margin + this.step;
    /** @type {(open: string, parts: readonly Node[], end: string, close: string) => string} */
    const stack = (open, parts, end, close) =>
      parts.length === 0
        ? flat
        : `${open}\n${parts.map((it) => `${inner}${this.fold(it, inner, inner.length, end.length).trim()}${end}\n`).join("")}${margin}${close}`;
    if (ts.isBlock(node)) return stack("{", node.statements, "", "}");
    if (ts.isObjectLiteralExpression(node)) return stack("{", node.properties, ",", "}");
    if (ts.isNamedImports(node)) return stack("{", node.elements, ",", "}");
    if (ts.isArrayLiteralExpression(node)) return stack("[", node.elements, ",", "]");
    if (ts.isJsxSelfClosingElement(node))
      return stack(`<${node.tagName.getText()}`, node.attributes.properties, "", "/>");
    if (ts.isJsxElement(node))
      return stack(node.openingElement.getText(), node.children, "", node.closingElement.getText());
    const links = linksOf(node);
    if (links.length > 1 && !/^expect\(|\.(fn|spyOn)\(/.test(flat)) {
      const first = Object(links[0].expression).expression;
      const rest = links.map((it) => {
        const [call] = parse(
          it
            .getText()
            .slice(Object(it.expression).name.getStart() - it.getStart())
            .replace(/^/, "_"),
        ).statements;
        return `\n${inner}.${this.fold(call, inner, inner.length, 1).slice(1)}`;
      });
      return first.getText() + rest.join("");
    }
    if ((ts.isCallExpression(node) || ts.isNewExpression(node)) && node.arguments?.length) {
      const start = flat.slice(0, node.arguments.pos - node.getStart());
      const last = node.arguments[node.arguments.length - 1];
      const lead = flat.slice(0, last.getStart() - node.getStart());
      const isHugged =
        ts.isObjectLiteralExpression(ts.isAsExpression(last) ? last.expression : last) ||
        ts.isArrayLiteralExpression(last) ||
        (ts.isArrowFunction(last) && ts.isBlock(last.body));
      if (isHugged && used + lead.length < this.width)
        return `${lead}${this.fold(last, margin, used + lead.length, tail + 1)})`;
      if (used + start.length <= this.width) return stack(start, node.arguments, ",", ")");
    }
    // Anything else is broken within its longest part.
    const [part] = node
      .getChildren()
      .flatMap((it) => (it.kind === ts.SyntaxKind.SyntaxList ? it.getChildren() : [it]))
      .sort((a, b) => b.getWidth() - a.getWidth());
    if (!part) return flat;
    const [lead, rest] = [flat.slice(0, part.getStart() - node.getStart()), flat.slice(part.end - node.getStart())];
    return lead + this.fold(part, margin, used + lead.length, tail + rest.length) + rest;
  }
}

module.exports = { Layout };

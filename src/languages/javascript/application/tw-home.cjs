// The test file that new tests join: what it has already, and how they import what they name.
"use strict";

const fs = require("fs");
const path = require("path");

const { SEAT } = require("../explore/tw-host.cjs");
const { declaredBy, setUpOf } = require("./tw-suites.cjs");
const { all, importsOf, isLiteral, namesIn, parse, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-project.cjs").Project} Project */
/** @typedef {import("./tw-syntax.cjs").Origin} Origin */
/** @typedef {{ file: import("typescript").SourceFile, suites: import("typescript").CallExpression[] }} Seat Suites, outermost first. */

class Home {
  /** @type {Map<string, Origin>} */
  origins = new Map();
  /** @type {Set<string>} Statements that each new test needs at the top of its file. */
  needs = new Set();
  /** A comment that names the runner's environment. */
  environment = "";

  /**
   * @param {Project} project
   * @param {string} file
   * @param {Seat} [seat] The suite whose set-up new tests share. If it is in another file, a new one starts as that does.
   */
  constructor(project, file, seat) {
    this.project = project;
    this.path = file;
    this.exists = fs.existsSync(file);
    this.seat = seat;
    this.file = seat?.file ?? project.program.getSourceFile(file) ?? parse(project.text(file), file);
    this.own = importsOf(seat && !this.exists ? parse(this.moved(this.file.text), file) : this.file);
    this.isTyped = /\.[cm]?tsx?$/.test(file);
    const sample = this.own.size > 0 ? this.file.text : project.order.header;
    this.isModule = /^import /m.test(sample) || !sample.includes("require(");
    const shared = seat ? [seat.file, ...seat.suites].flatMap(setUpOf) : [];
    /** The variables and functions of that set-up. */
    this.locals = new Set(shared.flatMap(declaredBy).filter((it) => !this.own.has(it)));
    /** Tests find a state that its hooks, its variables or the runner's set-up files have made. */
    this.isPrepared =
      Boolean(seat) &&
      (this.locals.size > 0 || project.order.host.surrounds || shared.some((it) => /^before/.test(it.getText())));
    this.model =
      this.exists || seat
        ? this.file.text
        : project.text(project.tests.find((it) => /\b(it|test)\(/.test(project.text(it))) ?? file);
  }

  /**
   * Code of the seat's file, with its relative paths as they read from this one.
   * @param {string} code
   */
  moved(code) {
    const [from, to] = [this.file.fileName, this.path].map(path.dirname);
    return code.replace(/(?<=["'])\.\.?\/[^"'\n]*/g, (it) =>
      from === to ? it : path.relative(to, path.join(from, it)).replace(/^(?!\.\.)/, "./"),
    );
  }

  /** Its imports, mocks, helpers and hooks. */
  setUp() {
    return setUpOf(this.file)
      .map((it) => this.moved(it.getText()))
      .join("\n");
  }

  /** Its set-up, and that of the runner's set-up files. */
  surroundingText() {
    const { project } = this;
    const files = [...project.tests, ...project.sources.filter((it) => /setup|config/i.test(path.basename(it)))];
    const setUps = files.map((it) => project.text(it)).filter((it) => !/\b(it|test)\(/.test(it));
    return [...setUps, this.file.text].join("\n");
  }

  /**
   * What a test needs of the top of its seat's file, but for names that are imported: hooks, mocks, and the helpers that it uses.
   * @param {string} code
   */
  preamble(code) {
    const statements = (this.seat ? setUpOf(this.file) : []).filter((it) =>
      ts.isImportDeclaration(it) ? !it.importClause : !declaredBy(it).some((name) => this.own.has(name)),
    );
    /** @type {Set<Node>} */
    const needed = new Set([parse(code), ...statements.filter((it) => declaredBy(it).length === 0)]);
    for (const user of needed)
      for (const it of statements) if (declaredBy(it).some((name) => namesIn(user).has(name))) needed.add(it);
    return statements.filter((it) => needed.has(it)).map((it) => this.moved(it.getText()));
  }

  /** Each suite of the seat, with the statements that its tests share. */
  setUps() {
    return (this.seat?.suites ?? []).map((it) => ({
      title: String(Object(it.arguments[0]).text),
      shared: setUpOf(it).map((its) => its.getText()),
    }));
  }

  /**
   * The file, with a place for a guest's tests.
   * @param {boolean} hasTests Whether its own are left in.
   */
  stage(hasTests) {
    const { text } = this.file;
    const suite = this.seat?.suites.at(-1);
    if (hasTests && (this.exists || !this.seat)) {
      const end = suite ? Object(suite.arguments[1]).body.end - 1 : text.length;
      return `${text.slice(0, end)}\n;${SEAT}${text.slice(end)}`;
    }
    const suites = (this.seat?.suites ?? []).map(
      (it) =>
        `;${it.expression.getText()}("guests", function () {\n${setUpOf(it)
          .map((its) => its.getText())
          .join("\n")}`,
    );
    return [this.setUp(), ...suites, `;${SEAT}`, "});".repeat(suites.length)].join("\n");
  }

  /** Whether it is a variable of the seat's set-up. @param {Node} node */
  isShared(node) {
    const { checker } = this.project;
    const symbol = ts.isShorthandPropertyAssignment(node)
      ? checker.getShorthandAssignmentValueSymbol(node)
      : checker.getSymbolAtLocation(node);
    const holder = ts.findAncestor(symbol?.valueDeclaration, (it) => ts.isSourceFile(it) || ts.isCallExpression(it));
    return (
      this.locals.has(node.getText()) && [this.seat?.file, ...(this.seat?.suites ?? [])].some((it) => it === holder)
    );
  }

  /**
   * An expression of an old test, if a new one here can use all that it names.
   * @param {Node} node
   */
  reuse(node) {
    const value = this.project.definition(node);
    if (!this.isShared(node) && isLiteral(value)) return value.getText();
    const names = namesIn(node);
    const isKnown = (/** @type {import("typescript").Identifier} */ it) =>
      !names.has(it.text) ||
      this.isShared(it) ||
      (!this.locals.has(it.text) && this.borrow(it.text, node.getSourceFile()));
    return all(node, ts.isIdentifier).every(isKnown) ? node.getText().replace(/\s*\n\s*/g, " ") : undefined;
  }

  /**
   * The suite of this title, with the statements that its tests share.
   * @param {string} title
   */
  suite(title) {
    const isIt = (/** @type {import("typescript").CallExpression} */ it) =>
      it.expression.getText() === "describe" && Object(it.arguments[0]).text === title;
    const suite = all(this.file, ts.isCallExpression).find(isIt);
    return suite ? setUpOf(suite) : [];
  }

  /**
   * The title of the file's suite for a thing, such as "<Cart />" for Cart. One whose hooks render it already is not joined.
   * @param {string} name
   */
  titleFor(name) {
    const calls = this.file.statements.filter(ts.isExpressionStatement).map((it) => it.expression);
    const suites = calls.filter(ts.isCallExpression).filter((it) => it.expression.getText() === "describe");
    /** @type {(suite: Node, code: RegExp) => boolean} */
    const prepares = (suite, code) =>
      setUpOf(suite).some((it) => /^before/.test(it.getText()) && code.test(it.getText()));
    const titleOf = (/** @type {import("typescript").CallExpression} */ it) => String(Object(it.arguments[0]).text);
    const namesake = suites.find((it) => titleOf(it) === name);
    if (namesake) return prepares(namesake, /render/i) ? `<${name} />` : name;
    const kin = suites.find((it) => titleOf(it).split(/\W+/).includes(name) && !prepares(it, /./));
    return kin ? titleOf(kin) : name;
  }

  /** @param {string} file */
  specifier(file) {
    const { order, path: target } = this.project;
    const known = [...this.own.values()].find((it) => this.project.resolve(it.from, this.path) === file);
    if (known) return known.from;
    if (file === target && this.path === path.join(order.root, order.home)) return order.module;
    const relative = path.relative(path.dirname(this.path), file).replace(/^(?!\.\.\/)/, "./");
    const written = /\.[cm]?[jt]sx?$/.exec(order.module)?.[0];
    if (!written) return relative.replace(/(\/index)?\.[jt]sx?$/, "");
    return written.includes("t") ? relative : relative.replace(/\.([cm]?)tsx?$/, ".$1js");
  }

  /**
   * Makes `name` stand for something of a package, or of the file at an absolute path.
   * @param {string} name
   * @param {Origin} origin
   */
  provide(name, { from, ...rest }) {
    if (!this.own.has(name))
      this.origins.set(name, { ...rest, from: path.isAbsolute(from) ? this.specifier(from) : from });
    return name;
  }

  /** @param {import("./tw-project.cjs").Export} exported */
  take({ name, member, symbol, file }) {
    const isType = !(symbol.flags & (ts.SymbolFlags.Value | ts.SymbolFlags.Assignment));
    const entry = this.entries()
      .flatMap((it) => this.project.exportsOf(it))
      .find((it) => it.symbol === symbol && it.member === name);
    return this.provide(
      name,
      entry ? { from: entry.file.fileName, member: name, isType } : { from: file.fileName, member, isType },
    );
  }

  /** The indexes through which the project's tests import it. They may also set it up. */
  entries() {
    const { project } = this;
    const files = project
      .compiled(project.tests)
      .flatMap((test) => [...importsOf(test).values()].map((it) => project.resolve(it.from, test.fileName) ?? ""));
    return files.includes(project.path)
      ? []
      : project.compiled(
          [...new Set(files)].filter((it) => /\/index\.\w+$/.test(it) && project.closure(it).has(project.path)),
        );
  }

  /**
   * Makes `name` mean what it means in `file`.
   * @param {string} name
   * @param {import("typescript").SourceFile} file
   * @returns {boolean} Whether a test can name it.
   */
  borrow(name, file, isType = false) {
    const origin = importsOf(file).get(name);
    if (origin) {
      // The runner knows an alias that the source uses.
      const from = origin.from.startsWith(".") ? this.project.resolve(origin.from, file.fileName) : origin.from;
      if (!from) return false;
      // An import of a type alone leaves no trace, so a value's must not be taken for one.
      const wasValue = this.origins.has(name) && !this.origins.get(name)?.isType;
      return Boolean(this.provide(name, { ...origin, from, isType: isType && !wasValue }));
    }
    const exported = this.project.exportsOf(file).find((it) => it.name === name);
    if (exported) return Boolean(this.take(exported));
    const symbol = this.project.checker.resolveName(name, undefined, ts.SymbolFlags.Value | ts.SymbolFlags.Type, false);
    return Boolean(symbol) || name in globalThis;
  }

  /**
   * The text of some code of the project's, if a test can name all that it does.
   * @param {Node} node
   */
  quote(node) {
    const isKnown = (/** @type {string} */ name) => this.borrow(name, node.getSourceFile(), ts.isTypeNode(node));
    return [...namesIn(node)].every(isKnown) ? node.getText().replace(/\s*\n\s*/g, " ") : undefined;
  }

  /**
   * @param {string} code
   * @returns {[string, Origin][]}
   */
  importsFor(code) {
    const names = namesIn(parse(code));
    if (/<\/|\/>/.test(code)) names.add("React");
    return [...new Map([...this.origins, ...this.own])].filter(([name]) => names.has(name));
  }

  /**
   * The import statements that code needs: packages first.
   * @param {string} code
   */
  header(code) {
    const wanted = this.importsFor(code).filter(([, it]) => this.isModule || !it.isType);
    const modules = [...new Set(wanted.map(([, it]) => it.from))];
    modules.sort((a, b) => Number(/^[.~#]|^@\//.test(a)) - Number(/^[.~#]|^@\//.test(b)));
    return modules.flatMap((from) => {
      const own = wanted.filter(([, it]) => it.from === from);
      const marksTypes = this.project.options.verbatimModuleSyntax || /^import type /m.test(this.project.file.text);
      /** @param {string} names */
      const statement = (names) =>
        this.isModule ? `import ${names} from "${from}";` : `const ${names} = require("${from}");`;
      const isNamed = (/** @type {Origin} */ { member }) => member !== "*" && (member !== "default" || !this.isModule);
      const named = own.filter(([, it]) => isNamed(it)).sort(([a], [b]) => a.localeCompare(b));
      /** @param {typeof named} some */
      const list = (some) =>
        `{ ${some.map(([name, { member }]) => (member === name ? name : `${member}${this.isModule ? " as" : ":"} ${name}`)).join(", ")} }`;
      const types = named.filter(([, it]) => it.isType && marksTypes);
      const values = named.filter((it) => !types.includes(it));
      return [
        ...own
          .filter(([, it]) => !isNamed(it))
          .map(([name, it]) => statement(it.member === "*" && this.isModule ? `* as ${name}` : name)),
        ...(values.length > 0 ? [statement(list(values))] : []),
        ...(types.length > 0 ? [statement(`type ${list(types)}`)] : []),
      ];
    });
  }

  /**
   * Makes `name` stand for all of a CommonJS package, such as supertest.
   * @param {string} name
   * @param {string} from
   */
  providePackage(name, from) {
    const known = [...this.own].find(([, it]) => it.from === from && ["*", "default"].includes(it.member));
    const { esModuleInterop, module } = this.project.options;
    const isStarred = !this.isModule || (this.isTyped && module === ts.ModuleKind.CommonJS && !esModuleInterop);
    return known?.[0] ?? this.provide(name, { from, member: isStarred ? "*" : "default" });
  }
}

module.exports = { Home };

// The project as its compiler sees it: files, exports, and where each name is declared.
"use strict";

const fs = require("fs");
const path = require("path");

const { all, hasBody, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("typescript").SourceFile} SourceFile */
/** @typedef {{ name: string, member: string, symbol: import("typescript").Symbol, node: Node, file: SourceFile }} Export */
/** @typedef {import("./tw-application.cjs").Order} Order */

const MAX_HOPS = 8;
const NOT_FOUND = [2304, 2582, 2593];

/**
 * The options of the nearest configuration that takes in `file`.
 * @param {string} root
 * @param {string} file
 */
function optionsFor(root, file) {
  for (let folder = path.dirname(file); folder.startsWith(root); folder = path.dirname(folder)) {
    const names = fs.readdirSync(folder).filter((it) => /^[jt]sconfig.*\.json$/.test(it));
    const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
    const read = names
      .sort((a, b) => a.length - b.length)
      .map((name) => ts.getParsedCommandLineOfConfigFile(path.join(folder, name), {}, host));
    const found = read.find((it) => it?.fileNames.includes(file));
    if (found) return found;
  }
  const options = {
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.Preserve,
    jsx: ts.JsxEmit.Preserve,
    types: [],
  };
  return { options, fileNames: [] };
}

class Project {
  /** @type {Map<string, SourceFile | undefined>} */
  parsed = new Map();
  /** @type {Map<string, Set<string>>} */
  closures = new Map();

  /**
   * @param {Order} order
   * @param {RegExp} telling What makes another file worth compiling.
   */
  constructor(order, telling) {
    this.order = order;
    this.path = path.join(order.root, order.path);
    /** @param {string[]} files */
    const own = (files) =>
      files.map((it) => path.join(order.root, it)).filter((it) => it.startsWith(order.host.folder));
    this.tests = own(order.tests);
    this.sources = own(order.sources);
    const { options, fileNames } = optionsFor(order.root, this.path);
    /** @type {import("typescript").CompilerOptions} */
    this.options = { ...options, allowJs: true, checkJs: false, noEmit: true, skipLibCheck: true };
    this.host = ts.createCompilerHost(this.options, true);
    const { getSourceFile } = this.host;
    this.host.getSourceFile = (name, ...rest) =>
      this.parsed.get(name) ?? this.parsed.set(name, getSourceFile(name, ...rest)).get(name);
    const others = [...this.tests, ...this.sources].filter((it) => telling.test(this.text(it)));
    const home = [path.join(order.root, order.home)].filter((it) => fs.existsSync(it));
    this.roots = [this.path, ...home, ...others, ...fileNames.filter((it) => it.endsWith(".d.ts"))];
    this.program = ts.createProgram(this.roots, this.options, this.host);
    this.checker = this.program.getTypeChecker();
    this.file = /** @type {SourceFile} */ (this.program.getSourceFile(this.path));
  }

  /** @param {string} file */
  text(file) {
    return this.parsed.get(file)?.text ?? ts.sys.readFile(file) ?? "";
  }

  /** @param {string[]} files */
  compiled(files) {
    return files.flatMap((it) => this.program.getSourceFile(it) ?? []);
  }

  /**
   * @param {string} name
   * @returns {number} Such as 13.1, or 0 if it is not installed.
   */
  version(name) {
    for (let folder = this.order.host.folder; folder.startsWith(this.order.root); folder = path.dirname(folder)) {
      const manifest = ts.sys.readFile(path.join(folder, "node_modules", name, "package.json"));
      if (manifest) return parseFloat(JSON.parse(manifest).version) || 1;
    }
    return 0;
  }

  /** @param {Node} node */
  isOwn(node) {
    const { fileName, isDeclarationFile } = node.getSourceFile();
    return !isDeclarationFile && !fileName.includes("/node_modules/");
  }

  /** @param {import("typescript").Symbol | undefined} symbol */
  original(symbol) {
    return symbol && symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  /**
   * What an expression comes down to, through imports, variables and members.
   * @param {Node} node
   * @returns {Node}
   */
  definition(node, hops = 0) {
    const { checker } = this;
    /** @type {Node | undefined} */
    let next;
    if (ts.isShorthandPropertyAssignment(node)) {
      next = this.original(checker.getShorthandAssignmentValueSymbol(node))?.valueDeclaration;
    } else if (ts.isVariableDeclaration(node) || ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node)) {
      next = node.initializer;
    } else if (ts.isExportAssignment(node) || ts.isAsExpression(node) || ts.isParenthesizedExpression(node)) {
      next = node.expression;
    } else if (ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken) {
      next = node.right;
    } else if (ts.isBinaryExpression(node.parent ?? node) && Object(node.parent).left === node) {
      next = node.parent;
    } else if (ts.isIdentifier(node) || ts.isPropertyAccessExpression(node)) {
      const symbol = this.original(checker.getSymbolAtLocation(node));
      // A member that was spread into its object has only the declarations of its source.
      next = symbol?.valueDeclaration ?? (ts.isIdentifier(node) ? undefined : symbol?.declarations?.[0]);
    }
    return next && next !== node && hops < MAX_HOPS && this.isOwn(next) ? this.definition(next, hops + 1) : node;
  }

  /**
   * The function behind an expression, also where `memo`, `bind` or the like wraps it.
   * @param {Node} node
   * @returns {(import("typescript").FunctionLikeDeclaration & { body: Node }) | undefined}
   */
  functionOf(node, hops = 0) {
    const found = this.definition(node);
    if (hasBody(found)) return found;
    if (!ts.isCallExpression(found) || hops > 2) return undefined;
    const { expression } = found;
    const inner =
      ts.isPropertyAccessExpression(expression) && expression.name.text === "bind"
        ? expression.expression
        : found.arguments[0];
    return inner && this.functionOf(inner, hops + 1);
  }

  /**
   * @param {SourceFile} file
   * @returns {Export[]} With `member` "default", or "*" for what `module.exports` is set to.
   */
  exportsOf(file) {
    const module = this.checker.getSymbolAtLocation(file) ?? Object(file).symbol;
    const whole = module?.exports?.get("export=");
    const isList = whole?.valueDeclaration && ts.isObjectLiteralExpression(this.definition(whole.valueDeclaration));
    const listed = isList ? this.checker.getTypeOfSymbol(whole).getProperties() : undefined;
    /** @type {import("typescript").Symbol[]} */
    const symbols = listed ?? (whole ? [whole] : module ? this.checker.getExportsOfModule(module) : []);
    return symbols.flatMap((exported) => {
      const symbol = this.original(exported) ?? exported;
      const node = symbol.valueDeclaration ?? symbol.declarations?.[0];
      if (!node) return [];
      const member = exported === whole ? "*" : exported.name;
      const stem = path.parse(file.fileName).name.replace(/\W+(\w?)/g, (_, letter) => letter.toUpperCase());
      const declared = Object(node).name?.text ?? Object(node).expression?.arguments?.[0]?.text;
      const name = ["*", "default"].includes(member) ? (declared === "exports" ? stem : (declared ?? stem)) : member;
      return [{ name, member, symbol, node, file }];
    });
  }

  /**
   * The project's file that an import names.
   * @param {string} specifier
   * @param {string} from
   */
  resolve(specifier, from) {
    const found = ts.resolveModuleName(specifier, from, this.options, this.host).resolvedModule;
    return found && !found.resolvedFileName.includes("/node_modules/") ? found.resolvedFileName : undefined;
  }

  /**
   * The file, and those of the project that it imports by any route.
   * @param {string} file
   */
  closure(file) {
    const known = this.closures.get(file);
    if (known) return known;
    const files = new Set([file]);
    this.closures.set(file, files);
    for (const from of files)
      for (const { fileName } of ts.preProcessFile(this.text(from), true, true).importedFiles)
        files.add(this.resolve(fileName, from) ?? file);
    return files;
  }

  /**
   * The members of `this` that a method uses, also by way of its class's other methods.
   * @param {Node} method
   */
  membersUsedBy(method) {
    const methods = new Set([method]);
    const used = [];
    for (const inside of methods) {
      for (const access of all(inside, ts.isPropertyAccessExpression)) {
        if (access.expression.kind !== ts.SyntaxKind.ThisKeyword) continue;
        used.push(access);
        methods.add(this.functionOf(access) ?? method);
      }
    }
    return used;
  }

  /**
   * The first type error of each test file, if it has one. The runner's globals may be typed elsewhere.
   * @param {{ home: string, code: string }[]} files
   */
  typeErrors(files) {
    const names = files.map(({ home, code }, at) => {
      const name = path.join(path.dirname(home), `tw-loop-${at}-${path.basename(home)}`);
      this.parsed.set(name, ts.createSourceFile(name, `${code}\nexport {};`, ts.ScriptTarget.Latest, true));
      return name;
    });
    if (!names.some((it) => /\.[cm]?tsx?$/.test(it))) return [];
    const options = { ...this.options, noUnusedLocals: false };
    const program = ts.createProgram([...this.roots, ...names], options, this.host, this.program);
    return names.map((name) => {
      const errors = program.getSemanticDiagnostics(program.getSourceFile(name));
      const texts = errors
        .filter((it) => !NOT_FOUND.includes(it.code))
        .map((it) => ts.flattenDiagnosticMessageText(it.messageText, " "));
      return texts.find((it) => !/Matchers<|Assertion<|declaration file for module/.test(it));
    });
  }
}

module.exports = { Project };

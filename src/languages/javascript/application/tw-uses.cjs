// Follows a value through the code, to learn what a test must give it and which of its variants matter.
"use strict";

const { all, hasBody, isLiteral, linksAfter, moduleOf, rootOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */

const { SyntaxKind: Kind } = ts;
const MAX_DEPTH = 3;
const TAKES_ITEMS = /^(map|flatMap|filter|forEach|find|findLast|findIndex|some|every|reduce|sort|toSorted)$/;
const OF_LISTS = /^(join|push|splice|unshift|shift|pop)$/;
const OF_TEXTS =
  /^(split|trim\w*|to(Locale)?(Lower|Upper)Case|(starts|ends)With|replace(All)?|charAt|match|pad\w+|substring|localeCompare)$/;
const OF_DATES = /^(getTime|get(UTC)?(FullYear|Month|Date|Day|Hours)|toISOString|to(Locale)?DateString)$/;
/** Methods of responses and of query builders that return their object, for code without types. */
const CHAINED =
  /^(status|set|header|type|cookie|clearCookie|location|where|andWhere|orderBy|limit|skip|populate|select)$/;
const HASHER = /^bcrypt(js)?$/;
const EQUALITY = /^[!=]==?$/;

class Use {
  /** @type {Map<string, Use>} */
  fields = new Map();
  /** @type {Use | undefined} */
  item;
  /** @type {Use | undefined} What is done with the result, where it is called. */
  result;
  /** @type {Node | undefined} An expression that stands for it. */
  node;
  /** @type {"text" | "number" | "list" | "date" | undefined} */
  kind;
  /** @type {Set<string | number | boolean>} Values on either side of what it is compared with. */
  edges = new Set();
  /** @type {Map<number, Node>} The constants that name such values. */
  limits = new Map();
  /** @type {Set<string>} The classes that it is tested to be an instance of. */
  classes = new Set();
  /** The variable that the code keeps it in. */
  name = "";
  /** The code minds whether it is there. */
  isTested = false;
  /** It is passed on, stored or shown. */
  isPassed = false;
  isAwaited = false;
  isMeasured = false;
  /** It is compared with another variable. */
  isMatched = false;
  /** The code handles its failure. */
  isGuarded = false;
  /** @type {Use | undefined} What is done with the error of that failure. */
  caught;
  /** @type {string | undefined} The package that compares it with a password. */
  hasher;
  returnsOwner = false;

  /** @param {string} name */
  field(name) {
    return /** @type {Use} */ (this.fields.get(name) ?? this.fields.set(name, new Use()).get(name));
  }
}

class Follower {
  /** @type {Map<Use, Set<Node>>} */
  seen = new Map();
  /** @type {Map<Node, Set<Node>>} For a function, the calls in other files that take its result. */
  callers = new Map();

  /** @param {import("./tw-project.cjs").Project} project */
  constructor(project) {
    this.project = project;
    this.checker = project.checker;
  }

  /**
   * Follows what a declaration's name or pattern binds.
   * @param {Node | undefined} name
   */
  bind(name, use = new Use(), depth = 0) {
    if (!name) return use;
    if (ts.isIdentifier(name)) {
      const symbol = this.checker.getSymbolAtLocation(name);
      const scope = ts.findAncestor(symbol?.valueDeclaration, hasBody) ?? name.getSourceFile();
      use.name ||= name.text;
      for (const it of all(scope, ts.isIdentifier).filter((it) => it.text === name.text && it !== name)) {
        if (ts.isShorthandPropertyAssignment(it.parent)) use.isPassed = true;
        else if (this.checker.getSymbolAtLocation(it)?.valueDeclaration === symbol?.valueDeclaration)
          this.follow(it, use, depth);
      }
    } else if (ts.isObjectBindingPattern(name)) {
      for (const it of name.elements) {
        const inner = it.dotDotDotToken ? use : use.field((it.propertyName ?? it.name).getText().replace(/["']/g, ""));
        inner.isTested ||= Boolean(it.initializer);
        this.bind(it.name, inner, depth);
      }
    } else if (ts.isArrayBindingPattern(name)) {
      use.kind = "list";
      this.bind(Object(name.elements[0]).name, (use.item ??= new Use()), depth);
    }
    return use;
  }

  /**
   * @param {Node} node An expression whose value is the one in question.
   * @param {Use} use
   * @param {number} depth Of calls.
   * @param {Use} [owner] What it is a member of.
   * @returns {void}
   */
  follow(node, use, depth, owner) {
    const seen = this.seen.get(use) ?? new Set();
    if (seen.has(node) || depth > MAX_DEPTH) return;
    this.seen.set(use, seen.add(node));
    use.node ??= node;
    const { parent } = node;
    const onward = () => this.follow(parent, use, depth, owner);
    if (ts.isAwaitExpression(parent)) use.isAwaited = true;
    if (
      [Kind.AwaitExpression, Kind.ParenthesizedExpression, Kind.AsExpression, Kind.NonNullExpression].includes(
        parent.kind,
      )
    )
      return onward();
    if (ts.isPropertyAccessExpression(parent)) return this.member(parent, use, depth);
    if (ts.isElementAccessExpression(parent)) return this.element(parent, node, use, depth);
    if (ts.isCallExpression(parent))
      return parent.expression === node
        ? this.call(parent, use, depth, owner)
        : this.argument(parent, node, use, depth);
    if (ts.isBinaryExpression(parent)) return this.operand(parent, node, use, depth);
    if (ts.isVariableDeclaration(parent)) return void this.bind(parent.name, use, depth);
    if (
      ts.isIfStatement(parent) ||
      ts.isTypeOfExpression(parent) ||
      Object(parent).condition === node ||
      Object(parent).operator === Kind.ExclamationToken
    ) {
      use.isTested = true;
    } else if (ts.isConditionalExpression(parent)) {
      onward();
    } else if (ts.isSwitchStatement(parent)) {
      for (const it of parent.caseBlock.clauses.filter(ts.isCaseClause)) this.compare(it.expression, use, false);
    } else if (ts.isForOfStatement(parent)) {
      use.kind = "list";
      this.bind(Object(parent.initializer).declarations?.[0].name, (use.item ??= new Use()), depth);
    } else if (!ts.isExpressionStatement(parent)) {
      use.isPassed = true;
      this.handOn(parent, use, depth);
    }
  }

  /** @type {(holder: Node, use: Use, depth: number) => void} */
  handOn(holder, use, depth) {
    if (ts.isSpreadAssignment(holder)) this.follow(holder.parent, use, depth);
    if (ts.isJsxExpression(holder) && ts.isJsxAttribute(holder.parent)) {
      const name = holder.parent.name.getText();
      const component = this.project.functionOf(holder.parent.parent.parent.tagName);
      const pattern = component?.parameters[0]?.name;
      if (/^on[A-Z]/.test(name)) use.result ??= new Use();
      if (/^(disabled|checked|hidden|open)$/.test(name)) use.edges.add(true);
      if (pattern) this.bind(pattern, Object.assign(new Use(), { fields: new Map([[name, use]]) }), depth + 1);
    }
    const returner = ts.isArrowFunction(holder)
      ? holder
      : ts.isReturnStatement(holder) && ts.findAncestor(holder, hasBody);
    if (!returner) return;
    const { parent } = returner;
    if (ts.isCallExpression(parent) && /\.then$/.test(parent.expression.getText())) this.follow(parent, use, depth);
    const near = all(holder.getSourceFile(), ts.isCallExpression).filter(
      (it) => /^(this\.)?\w+$/.test(it.expression.getText()) && this.project.functionOf(it.expression) === returner,
    );
    for (const call of [...near, ...(this.callers.get(returner) ?? [])]) this.follow(call, use, depth + 1);
  }

  /** @type {(access: import("typescript").PropertyAccessExpression, use: Use, depth: number) => void} */
  member(access, use, depth) {
    const name = access.name.text;
    const call = ts.isCallExpression(access.parent) && access.parent.expression === access ? access.parent : undefined;
    const [first] = call?.arguments ?? [];
    const type = this.checker.getNonNullableType(this.checker.getTypeAtLocation(access.expression));
    const isUnknown = Boolean(type.flags & ts.TypeFlags.Any);
    use.isTested ||= Boolean(access.questionDotToken);
    if (
      call &&
      TAKES_ITEMS.test(name) &&
      (this.checker.isArrayLikeType(type) || isUnknown) &&
      first &&
      this.project.functionOf(first)
    ) {
      use.kind = "list";
      use.item ??= new Use();
      this.bind(this.project.functionOf(first)?.parameters[Number(name === "reduce")]?.name, use.item, depth);
      if (/^(filter|sort|toSorted)$/.test(name)) this.follow(call, use, depth);
    } else if (call && /^(then|catch|finally)$/.test(name)) {
      this.promise(call, use, depth);
    } else if (
      ts.isBinaryExpression(access.parent) &&
      access.parent.left === access &&
      access.parent.operatorToken.kind === Kind.EqualsToken
    ) {
      // A field that is only set needs no value.
      return;
    } else if (name === "length") {
      use.isMeasured = true;
    } else if (call && (OF_TEXTS.test(name) || /^(includes|indexOf|slice|toString)$/.test(name))) {
      if (OF_TEXTS.test(name)) use.kind = "text";
      use.isMatched ||= /^(split|startsWith)$/.test(name);
      if (/^(trim|to\w+Case|slice)$/.test(name)) this.follow(call, use, depth);
      if (/^(startsWith|includes)$/.test(name) && first && ts.isStringLiteralLike(first))
        use.edges.add(first.text.replace(/ $/, " abc123"));
    } else if (
      call &&
      (OF_LISTS.test(name) || OF_DATES.test(name) || name === "toFixed") &&
      (isUnknown || !this.project.isOwn(type.symbol?.valueDeclaration ?? access) || !type.symbol)
    ) {
      use.kind = OF_LISTS.test(name) ? "list" : name === "toFixed" ? "number" : "date";
    } else {
      this.follow(access, use.field(name), depth, use);
    }
  }

  /**
   * A link in a chain of `then`, `catch` and `finally`. What follows a `then` gets what that returns.
   * @type {(link: import("typescript").CallExpression, use: Use, depth: number) => void}
   */
  promise(link, use, depth) {
    const nameOf = (/** @type {import("typescript").CallExpression} */ it) => Object(it.expression).name?.text;
    const rescue = [link, ...linksAfter(link)].find((it) => nameOf(it) === "catch");
    use.isAwaited = true;
    if (rescue) this.guard(use, this.project.functionOf(rescue.arguments[0] ?? rescue)?.parameters[0]?.name, depth);
    if (nameOf(link) !== "then") this.follow(link, use, depth);
    else if (link.arguments[0]) this.give(link.arguments[0], 0, use, depth);
  }

  /** @type {(use: Use, error: Node | undefined, depth: number) => void} */
  guard(use, error, depth) {
    use.isGuarded = true;
    use.caught = this.bind(error, use.caught, depth);
  }

  /**
   * Follows a value into a function's parameter, or into the state that a setter of React's sets.
   * @type {(callee: Node, at: number, use: Use, depth: number) => void}
   */
  give(callee, at, use, depth) {
    const setter = this.project.definition(callee);
    const isState =
      ts.isBindingElement(setter) && /^(React\.)?useState\b/.test(Object(setter.parent.parent).initializer?.getText());
    const taker = isState ? Object(setter.parent).elements[0] : this.project.functionOf(callee)?.parameters[at];
    use.isPassed ||= !hasBody(callee);
    this.bind(taker?.name, use, hasBody(callee) || isState ? depth : depth + 1);
  }

  /** @type {(access: import("typescript").ElementAccessExpression, node: Node, use: Use, depth: number) => void} */
  element(access, node, use, depth) {
    const key = this.checker.getTypeAtLocation(access.argumentExpression);
    if (access.expression !== node) {
      const table = this.project.definition(access.expression);
      for (const { name } of ts.isObjectLiteralExpression(table) ? table.properties : [])
        use.edges.add(Object(name).text);
    } else if (key.flags & ts.TypeFlags.NumberLike) {
      use.kind ??= "list";
      this.follow(access, (use.item ??= new Use()), depth);
    } else {
      for (const it of key.isUnion() ? key.types : [key])
        if (it.isStringLiteral()) this.follow(access, use.field(it.value), depth, use);
    }
  }

  /** @type {(call: import("typescript").CallExpression, use: Use, depth: number, owner?: Use) => void} */
  call(call, use, depth, owner) {
    const result = (use.result ??= new Use());
    const attempt = ts.findAncestor(
      call,
      (it) => hasBody(it) || (ts.isTryStatement(it.parent ?? it) && Object(it.parent).tryBlock === it),
    );
    const rescue = attempt && ts.isBlock(attempt) && Object(attempt.parent).catchClause;
    if (rescue) this.guard(result, rescue.variableDeclaration?.name, depth);
    use.isTested ||= Boolean(call.questionDotToken);
    if (owner && ts.isPropertyAccessExpression(call.expression)) {
      const [own, returned] = [call.expression.expression, call].map((it) => this.checker.getTypeAtLocation(it));
      const isOwnType = own.symbol && own.symbol === returned.symbol && !returned.symbol.name.includes("Array");
      use.returnsOwner ||= own.flags & ts.TypeFlags.Any ? CHAINED.test(call.expression.name.text) : Boolean(isOwnType);
    }
    this.follow(call, owner && use.returnsOwner ? owner : result, depth);
  }

  /** @type {(call: import("typescript").CallExpression, node: Node, use: Use, depth: number) => void} */
  argument(call, node, use, depth) {
    const name = call.expression.getText();
    const list = /\.includes$/.test(name) ? this.project.definition(Object(call.expression).expression) : call;
    if (/^(Number(\.\w+)?|parseInt|parseFloat|isNaN|Math\.\w+)$/.test(name)) {
      use.kind ??= "number";
      return this.follow(call, use, depth);
    }
    for (const it of ts.isArrayLiteralExpression(list) ? list.elements : []) this.compare(it, use, false);
    const at = call.arguments.findIndex((it) => it === node);
    if (at === 1 && /\bcompare(Sync)?$/.test(name) && HASHER.test(moduleOf(call) ?? "")) use.hasher = moduleOf(call);
    this.give(call.expression, at, use, depth);
  }

  /** @type {(operation: import("typescript").BinaryExpression, node: Node, use: Use, depth: number) => void} */
  operand(operation, node, use, depth) {
    const sign = operation.operatorToken.getText();
    const other = operation.left === node ? operation.right : operation.left;
    if (["&&", "||", "??"].includes(sign)) {
      use.isTested ||= operation.left === node;
      if (sign !== "&&" && isLiteral(other))
        use.kind ??= ts.isStringLiteralLike(other) ? "text" : ts.isNumericLiteral(other) ? "number" : undefined;
      if (sign !== "&&" || operation.right === node) this.follow(operation, use, depth);
    } else if (sign === "=") {
      use.isPassed ||= operation.right === node;
      if (operation.right === node && ts.isIdentifier(other) && rootOf(node).getText() !== other.text)
        this.bind(other, use, depth + 1);
    } else if (sign === "instanceof") {
      if (operation.left === node) use.classes.add(other.getText());
    } else if (EQUALITY.test(sign) || /^[<>]=?$/.test(sign)) {
      this.compare(other, use, !EQUALITY.test(sign));
    } else if (/^[-*/%]=?$/.test(sign)) {
      use.kind ??= "number";
    } else {
      use.isPassed = true;
    }
  }

  /** @type {(other: Node, use: Use, isOrder: boolean) => void} */
  compare(other, use, isOrder) {
    const constant = this.project.definition(other);
    if (/^(null|undefined)$/.test(other.getText())) {
      use.isTested = true;
    } else if (!isLiteral(constant)) {
      use.isMatched = true;
    } else if (ts.isStringLiteralLike(constant)) {
      use.edges.add(constant.text);
    } else {
      const value = JSON.parse(constant.getText().replaceAll("_", "").replace(/\.$/, ""));
      for (const it of isOrder ? [value, value + 1, value - 1] : [value]) use.edges.add(it);
      if (typeof value === "number") use.kind ??= "number";
      if (typeof value === "number" && constant !== other) use.limits.set(value, other);
    }
  }
}

module.exports = { Follower, HASHER, Use };

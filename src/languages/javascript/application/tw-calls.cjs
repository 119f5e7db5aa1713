// Finds the classes whose collaborators are injected, as in Nest, and the functions that take objects, such as middleware.
"use strict";

const { calling } = require("./tw-calling.cjs");
const { camel, words } = require("./tw-samples.cjs");
const { argumentsText, fixed, oneOf } = require("./tw-script.cjs");
const { Spies } = require("./tw-spies.cjs");
const { callsMethods } = require("./tw-stand-ins.cjs");
const { all, hasBody, ts } = require("./tw-syntax.cjs");
const { Use } = require("./tw-uses.cjs");
const { READS, WRITES } = require("./tw-wording.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("typescript").FunctionLikeDeclaration} Callee */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {import("./tw-search.cjs").Subject} Subject */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {import("./tw-workshop.cjs").Workshop} Workshop */

const SERVES = /(repo(sitory)?|service|client|gateway|store|db|mailer|model|api|provider|cache|clock|logger)$/i;
const HIDDEN = ts.ModifierFlags.Private | ts.ModifierFlags.Protected | ts.ModifierFlags.Static;

/** The field that a constructor keeps a parameter in. @type {(maker: Node | undefined, name: string) => string} */
const fieldOf = (maker, name) =>
  new RegExp(`this\\.(#?\\w+) = ${name.replaceAll("$", "\\$")}\\b`).exec(maker?.getText() ?? "")?.[1] ?? name;

/**
 * For each parameter of a constructor, a stand-in with what `methods` use of it.
 * @param {Values} values
 * @param {import("typescript").ClassLikeDeclaration} type
 * @param {Callee[]} methods
 * @returns {Value[]}
 */
function collaborators(values, type, methods) {
  const { project, follower, checker, home } = values;
  const maker = type.members.find(ts.isConstructorDeclaration);
  const accesses = methods.flatMap((it) => project.membersUsedBy(it));
  /** @type {(name: Node, use: Use) => Use} */
  const gather = (name, use) => {
    if (ts.isObjectBindingPattern(name))
      for (const it of name.elements) gather(it.name, use.field((it.propertyName ?? it.name).getText()));
    if (!ts.isIdentifier(name)) return use;
    for (const access of accesses.filter((it) => it.name.text === fieldOf(maker, name.text)))
      follower.follow(access, use, 0);
    return follower.bind(name, use);
  };
  return (maker?.parameters ?? []).map((it) => {
    const own = checker.getNonNullableType(checker.getTypeAtLocation(it));
    const name = ts.isIdentifier(it.name) ? it.name.text.replace(/^_/, "") : "dependencies";
    const use = gather(it.name, new Use());
    const want = { type: own, use, name, label: name, cast: it.type && home.quote(it.type), depth: 0 };
    const isPlain =
      own.flags & (ts.TypeFlags.StringLike | ts.TypeFlags.NumberLike | ts.TypeFlags.BooleanLike) ||
      (own.flags & ts.TypeFlags.Any && values.samples.kindOf(name) && use.fields.size === 0);
    return isPlain ? values.of(want) : values.standIns.object(want);
  });
}

/**
 * Spies on the methods that a repository inherits from its package, such as `save`.
 * @param {Values} values
 * @param {Callee} method
 * @param {string} instance
 * @returns {((script: Script) => void)[]}
 */
function inherited({ checker, follower, kit, project, standIns }, method, instance) {
  /** @type {Map<string, Use>} */
  const uses = new Map();
  for (const access of kit.hasSpies ? project.membersUsedBy(method) : []) {
    const declaration = checker.getSymbolAtLocation(access)?.valueDeclaration;
    if (!declaration || project.isOwn(declaration) || !ts.isCallExpression(access.parent)) continue;
    const use = uses.get(access.name.text) ?? new Use();
    follower.follow(access, use, 0);
    if (use.result) uses.set(access.name.text, use);
  }
  return [...uses].map(([name, use]) => {
    const want = { type: undefined, use, name, label: name, holder: instance, isLoose: true, depth: 1 };
    const stub = standIns.method(want, use);
    return (script) => {
      if (script.unused.has(`${instance}.${name}`)) return;
      script.lines.push(kit.spy(instance, name, String(stub(script))));
      script.stubs.push(`${instance}.${name}`);
    };
  });
}

/**
 * @param {Workshop} workshop
 * @param {import("./tw-project.cjs").Export} exported
 * @param {import("typescript").ClassLikeDeclaration} type
 */
function methodsOf(workshop, exported, type) {
  const values = workshop.valuesFor();
  const { home, project, checker } = values;
  const methods = type.members.flatMap((member) => {
    const callee =
      ts.isMethodDeclaration(member) || ts.isPropertyDeclaration(member) ? project.functionOf(member) : undefined;
    const name = member.name?.getText() ?? "";
    return callee && !(ts.getCombinedModifierFlags(member) & HIDDEN) && /^[a-z]/.test(name) ? [{ name, callee }] : [];
  });
  const parameters = type.members.find(ts.isConstructorDeclaration)?.parameters ?? [];
  const isInjected =
    parameters.length > 0 &&
    /this\.#?\w+\.\w+(\.\w+)?\(/.test(type.getText()) &&
    collaboratesWith(
      values,
      type,
      methods.map((it) => it.callee),
    );
  const hasServices = () => methods.some((it) => new Spies(values, it.callee).waited().length > 0);
  const isRepository = /Repository/.test(type.heritageClauses?.[0].getText() ?? "");
  if (!isInjected && !isRepository && !ts.getDecorators(type)?.length && !hasServices()) return;
  const holders = type.members.filter((it) => ts.isPropertyDeclaration(it) || ts.isConstructorDeclaration(it));
  const keepsState = holders.some((it) => / = (\{\}|\[|new (Map|Set)\b)/.test(it.getText()));
  const suite = home.suite(exported.name);
  const shared =
    parameters.length === 0
      ? new RegExp(`(\\w+) = (?:new |\\w+\\.get[<(])${exported.name}\\b`).exec(
          suite.map((it) => it.getText()).join("\n"),
        )?.[1]
      : undefined;
  const role = words(exported.name).split(" ").pop() ?? "subject";
  const isRoleTaken = suite.some((it) => new RegExp(`^(let|const) ${role}\\b`).test(it.getText()));
  const instance = shared ?? (isRoleTaken ? camel(exported.name) : role);
  home.take(exported);
  for (const { name, callee } of methods) {
    workshop.add(values, `${type.name?.text}.${name}`, callee, () => {
      const writers = keepsState ? methods.filter((it) => WRITES.test(it.name)) : [];
      const given = collaborators(values, type, [callee, ...writers.map((it) => it.callee)]);
      const own = values.parameters(callee);
      const spies = isRepository ? inherited(values, callee, instance) : [];
      /** @type {WeakMap<Script, { variable: string, noun: string }>} */
      const created = new WeakMap();
      /** An id among the arguments is that of what was created first. @type {(method: Callee, plain: Value[]) => Value[]} */
      const linked = (method, plain) =>
        plain.map((value, at) => (script) => {
          const made = created.get(script);
          return made && ["id", `${made.noun}Id`].includes(method.parameters[at].name.getText())
            ? `${made.variable}.id`
            : value(script);
        });
      const first = oneOf([
        { value: fixed(undefined) },
        ...writers.map((writer) => {
          const inputs = values.parameters(writer.callee);
          const returned = checker.getTypeAtLocation(writer.callee).getCallSignatures()[0].getReturnType();
          const result = checker.getAwaitedType(returned);
          const noun = result?.getProperty("id") && values.nounOf(result);
          /** @type {Value} */
          const value = (script) => {
            const call = `${result === returned ? "" : "await "}${instance}.${writer.name}(${argumentsText(inputs, script)})`;
            if (!noun) return void script.lines.push(`${call};`);
            const variable = script.declare(script.name(camel(`existing ${noun}`), writer), call);
            // What a method changes must be spelt out, and not compared with itself.
            if (!WRITES.test(name)) script.variables.push(variable);
            created.set(script, { variable, noun });
          };
          return { value, says: `after ${writer.name}` };
        }),
      ]);
      const readers = methods.filter(
        (it) => keepsState && READS.test(it.name) && it.callee !== callee && it.callee.parameters.length < 2,
      );
      const reads = readers
        .map((it) => ({ ...it, inputs: linked(it.callee, values.parameters(it.callee)) }))
        .sort((a, b) => b.inputs.length - a.inputs.length);
      const subject = calling(values, callee, (script) => {
        script.declare(script.name(instance, type), `new ${exported.name}(${argumentsText(given, script)})`);
        for (const spy of spies) spy(script);
        first(script);
        const call = `${instance}.${name}(${argumentsText(linked(callee, own), script)})`;
        return { call, readers: reads.map((it) => `${instance}.${it.name}(${argumentsText(it.inputs, script)})`) };
      });
      /** @type {Subject["tell"]} */
      const tell = (...runs) => {
        const told = subject.tell(...runs);
        return told && shared ? { ...told, lines: told.lines.slice(1) } : told;
      };
      return {
        ...subject,
        tell,
        suite: exported.name,
        opening: name,
        shared: shared ? suite.map((it) => it.getText()) : [],
      };
    });
  }
}

/** @type {(values: Values, type: import("typescript").ClassLikeDeclaration, methods: Callee[]) => boolean} */
function collaboratesWith({ project, follower }, type, methods) {
  const maker = type.members.find(ts.isConstructorDeclaration);
  const given = new Set(
    maker?.parameters.flatMap((it) => all(it.name, ts.isIdentifier).map((name) => fieldOf(maker, name.text))),
  );
  const accesses = methods.flatMap((it) => project.membersUsedBy(it)).filter((it) => given.has(it.name.text));
  // A value, such as an amount of money, is better built than stood in for.
  return accesses.some((access) => {
    const use = new Use();
    follower.follow(access, use, 0);
    const isInterface = (project.checker.getTypeAtLocation(access).symbol?.flags ?? 0) & ts.SymbolFlags.Interface;
    const isService =
      isInterface || SERVES.test(access.name.text) || [...use.fields.values()].some((it) => it.result?.isAwaited);
    return callsMethods(use) && Boolean(isService);
  });
}

/**
 * Whether a function needs more than the plain values that it is explored with elsewhere.
 * @param {Values} values
 * @param {Callee} callee
 */
function needsObjects(values, callee) {
  const { follower, kit } = values;
  const spies = new Spies(values, callee);
  const uses = callee.parameters.map((it) => ({ use: follower.bind(it.name), isTyped: Boolean(it.type) }));
  const isNested = (/** @type {Use} */ use) =>
    [...use.fields.values(), ...(use.item ? [use.item] : [])].some((it) => it.fields.size > 0 || it.item);
  return (
    uses.some(({ use, isTyped }) => callsMethods(use) || (isTyped && isNested(use))) ||
    spies.mishaps.length > 1 ||
    spies.waited().length > 0 ||
    (kit.hasVariables && callee.getText().includes("process.env."))
  );
}

/**
 * @param {Workshop} workshop
 * @param {import("./tw-project.cjs").Export} exported
 * @param {Node} node
 * @param {string} [member] Its name, where an object of functions is exported.
 */
function addFunction(workshop, exported, node, member) {
  const made = workshop.project.functionOf(node);
  const own = member ?? exported.name;
  if (made?.getSourceFile() !== workshop.project.file || !/^[\w$]+$/.test(own)) return;
  const isMiddleware = made.parameters.some((it) => /^_?next$/.test(it.name.getText()));
  if (/^([A-Z]|use[A-Z])/.test(own) && !isMiddleware) return;
  const values = workshop.valuesFor();
  // A middleware's factory is called at once for the middleware.
  const returned = ts.isBlock(made.body) ? made.body.statements.find(ts.isReturnStatement)?.expression : made.body;
  const inner = hasBody(returned) && needsObjects(values, returned) ? returned : undefined;
  if (!inner && !needsObjects(values, made)) return;
  workshop.add(values, own, made, () => {
    const lists = [made, ...(inner ? [inner] : [])].map((it) => values.parameters(it));
    const name = values.home.take(exported);
    const write = (/** @type {Script} */ script) => ({
      call: (member ? `${name}.${member}` : name) + lists.map((it) => `(${argumentsText(it, script)})`).join(""),
      readers: [],
    });
    return {
      ...calling(values, made, write),
      suite: name,
      opening: member,
      isPlain: ![made, inner].some((it) => it?.parameters.some((its) => callsMethods(values.follower.bind(its.name)))),
    };
  });
}

/** @param {Workshop} workshop */
function findCalls(workshop) {
  const { project } = workshop;
  for (const exported of project.exportsOf(project.file).filter((it) => it.node.getSourceFile() === project.file)) {
    const found = project.definition(exported.node);
    if (ts.isClassLike(found)) methodsOf(workshop, exported, found);
    else if (!ts.isObjectLiteralExpression(found)) addFunction(workshop, exported, found);
    else for (const it of found.properties) if (it.name) addFunction(workshop, exported, it, it.name.getText());
  }
}

module.exports = { findCalls };

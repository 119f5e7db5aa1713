// Tests of classes whose collaborators are injected, as in Nest, and of functions that take objects, such as middleware.
"use strict";

const { argumentsText, fixed, oneOf } = require("./tw-script.cjs");
const { camel, words } = require("./tw-samples.cjs");
const { common, isBlank, leaves, spell } = require("./tw-shapes.cjs");
const { Doubles, Spies } = require("./tw-spies.cjs");
const { callsMethods } = require("./tw-stand-ins.cjs");
const { all, hasBody, ts } = require("./tw-syntax.cjs");
const { Use } = require("./tw-uses.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("typescript").FunctionLikeDeclaration} Callee */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-script.cjs").Value} Value */
/** @typedef {import("./tw-search.cjs").Run} Run */
/** @typedef {import("./tw-search.cjs").Subject} Subject */
/** @typedef {import("./tw-shapes.cjs").Shape} Shape */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {import("./tw-workshop.cjs").Workshop} Workshop */

const WRITES = /^(create|add|set|save|register|insert|push|put|update|start|open)/;
const READS = /^(get|find|list|has|count|is|size|total)(?!.*Create)/;
const SERVES = /(repo(sitory)?|service|client|gateway|store|db|mailer|model|api|provider|cache|clock|logger)$/i;
const LOGS = /(^|\.)(log|logger)\./i;
const MAX_CALL_CHECKS = 4;
const HIDDEN = ts.ModifierFlags.Private | ts.ModifierFlags.Protected | ts.ModifierFlags.Static;

/** @param {string[]} items */
const listed = (items) => items.join(", ").replace(/, ([^,]*)$/, " and $1");

/**
 * What a result is, in the words of a title.
 * @param {Shape} shape
 * @returns {string}
 */
function described(shape) {
  const message = /^new Error\((".{1,60}")\)$/.exec(String(shape))?.[1];
  if (String(shape).startsWith("new Error(")) return message ? `the error ${message}` : "an error";
  if (typeof shape === "string")
    return /^[a-z][\w.]*$/i.test(shape) && !/^(true|false|null|undefined)$/.test(shape)
      ? `the ${shape.split(".").map(words).join("'s ")}`
      : shape.length > 30
        ? "the expected value"
        : shape;
  if ("items" in shape && shape.items.length === 1 && /^[a-z]\w+$/.test(String(shape.items[0])))
    return `a list with ${described(shape.items[0])}`;
  if ("items" in shape)
    return ["an empty list", "a list of one"][shape.items.length] ?? `a list of ${shape.items.length}`;
  const keys = "fields" in shape ? Object.keys(shape.fields) : [];
  const flag = keys.length === 1 && /^(true|false)$/.exec(String(Object(shape).fields[keys[0]]))?.[0];
  if (flag) return `${keys[0]} as ${flag}`;
  return keys.length === 0 ? "an empty object" : keys.length > 3 ? "" : `the ${listed(keys.map(words))}`;
}

/**
 * The variables and the clock that a function reads, as a test would set them.
 * @param {Values} values
 * @param {Callee} callee
 * @returns {(script: Script) => void}
 */
function surroundingsOf(values, callee) {
  const { kit, follower } = values;
  /** @type {Map<string, Use>} */
  const variables = new Map();
  for (const read of all(callee, ts.isPropertyAccessExpression).filter(
    (it) => kit.hasVariables && it.expression.getText() === "process.env",
  )) {
    variables.set(read.name.text, variables.get(read.name.text) ?? new Use());
    follower.follow(read, /** @type {Use} */ (variables.get(read.name.text)), 0);
  }
  const settings = [...variables].map(([name, use]) => {
    const options = values.scalars
      .texts({ type: undefined, use, name, label: name, depth: 0 })
      .filter((it) => !it.says?.endsWith("empty"));
    return { name, value: oneOf([...options, { value: fixed("undefined"), says: `${name} is not set` }]) };
  });
  const reckonsWithTime = /[-+<>=] (Date\.now|new Date)\(\)|(Date\.now|new Date)\(\)( [-+<>]|\.get|;)/.test(
    callee.getText().replace(/ = Date\.now\(\);/, ""),
  );
  return (script) => {
    if (reckonsWithTime && kit.hasClock) script.surroundings.add("clock");
    for (const { name, value } of settings) {
      script.surroundings.add("variables");
      script.lines.push(kit.setVariable(name, String(value(script))));
    }
  };
}

/**
 * @param {Values} values
 * @param {Callee} callee
 * @param {(script: Script) => { call: string, readers: string[] }} write
 * @returns {Pick<Subject, "node" | "probe" | "gist" | "tell" | "unused" | "prepare" | "isBlank" | "cost">}
 */
function calling(values, callee, write) {
  const { kit, home, project } = values;
  const surround = surroundingsOf(values, callee);
  /** @type {WeakMap<Script, ReturnType<typeof write>>} */
  const written = new WeakMap();
  /** @type {(run: Run, others: Run[]) => string | undefined} A stub that is called without one of the conditions, and changes something. */
  const spared = ({ seen }, others) =>
    Object.keys(seen.calls).find(
      (stub) =>
        seen.calls[stub].length === 0 &&
        !LOGS.test(stub) &&
        !READS.test(String(stub.split(".").pop())) &&
        (stub === "next" || others.some((it) => it.seen?.calls[stub]?.length)),
    );
  const doubles = new Doubles(new Spies(values, callee));
  /** @param {Script} script */
  const probe = (script) => {
    surround(script);
    const { call, readers } = write(script);
    doubles.write(script);
    written.set(script, { call, readers });
    const stubs = `{ ${script.stubs.map((it) => `"${it}": ${it}`)} }`;
    const read = `[${readers.map((it) => `await tw.aside(() => ${it})`)}]`;
    return `${script.lines.join("\n")}
      tw.know({ ${script.variables} });
      const twBefore = ${read}, twEarlier = tw.calls(${stubs}), twOutcome = await tw.outcome(() => ${call});
      return { ...twOutcome, calls: tw.calls(${stubs}, twEarlier), changes: tw.changes({ ${script.variables} }), before: twBefore, after: ${read} };`;
  };
  return {
    node: callee,
    probe,
    prepare: (theatre) => doubles.prepare(theatre, probe),
    cost: ({ script }) => Number(script.surroundings.has("spies")),
    isBlank: ({ seen }) =>
      !seen.error && isBlank(seen.result) && Object.values(seen.calls).every((it) => it.length === 0),
    gist: ({ seen }) =>
      JSON.stringify([seen.result, seen.error, seen.calls, seen.changes, seen.after]).replace(
        /[\da-f-]{36}|\d{13}|\d\d:\d\d:[\d.]+Z/g,
        "",
      ),
    unused: (run, others) =>
      new Set(
        Object.keys(run.seen.calls).filter(
          (it) => run.seen.calls[it].length === 0 && it.includes(".") && it !== spared(run, others),
        ),
      ),
    tell(run, again, others) {
      const { seen, script } = run;
      const { call, readers } = /** @type {ReturnType<typeof write>} */ (written.get(script));
      /** @param {(seen: any) => Shape} part */
      const steady = (part) => again.reduce((shape, it) => common(shape, part(it.seen)), part(seen));
      if (again.some((it) => JSON.stringify(it.seen.error) !== JSON.stringify(seen.error))) return undefined;
      const used = Object.keys(seen.calls).filter((it) => seen.calls[it].length > 0);
      const worthy = used.filter(
        (it) => !LOGS.test(it) && (seen.calls[it][0].length > 0 || seen.result === "undefined"),
      );
      const idle = spared(run, others);
      const checked = seen.error ? [] : worthy.slice(-MAX_CALL_CHECKS);
      /** @param {string} stub */
      const callsOf = (stub) =>
        Object(
          steady((it) => ({ items: (it.calls[stub] ?? []).map((/** @type {Shape[]} */ items) => ({ items })) })),
        ).items?.map((/** @type {any} */ it) => it.items ?? []) ?? [[]];
      // What the result shows of a changed argument is not checked twice.
      const changes =
        seen.error || seen.result !== "undefined"
          ? []
          : /** @type {{ name: string, key: string }[]} */ (seen.changes).slice(0, 2);
      const set = changes.flatMap(({ name, key }, at) =>
        kit.has(
          name,
          key,
          steady((it) => it.changes[at]?.value),
        ),
      );
      const checks = [
        ...set,
        ...checked.flatMap((it) => kit.called(it, callsOf(it))),
        ...(idle ? kit.called(idle, []) : []),
      ];
      const setUp = script.lines.length > 0 ? [...script.lines, ""] : [];
      if (seen.error) {
        const { type, message } = seen.error;
        // An error that a stub threw, and that only passes through, shows nothing of the code.
        if (script.lines.some((it) => it.includes(`new Error(${JSON.stringify(message)})`))) return undefined;
        const isNamed = type !== "Error" && home.borrow(type, project.file) && home.importsFor(type).length > 0;
        const isGeneric = !message || words(type).startsWith(words(message)) || message.length > 90;
        if (isGeneric && !isNamed) return undefined;
        const lines = [...setUp, ...kit.throws(call, seen.isAsync, isGeneric ? { type } : { message }), ...checks];
        return {
          verb: seen.isAsync ? "reject" : "throw",
          rest: `${seen.isAsync ? "with " : ""}${isGeneric ? type : `"${message}"`}`,
          lines,
        };
      }
      const made = seen.isAsync ? `await ${call}` : call;
      const result = steady((it) => it.result);
      // Rows that the test has not made are the seeds', and say nothing of the code.
      const isStored = doubles.spies.queries && !script.surroundings.has("spies");
      if (isStored && !/^(new Error\(|null$|false$)/.test(String(result))) return undefined;
      if (result !== "undefined" && leaves(result, "result").length > 0) {
        const lines = [...setUp, `const result = ${made};`, "", ...kit.equal("result", result), ...checks];
        const noun = values.nounOf(
          project.checker.getAwaitedType(
            project.checker.getTypeAtLocation(callee).getCallSignatures()[0]?.getReturnType() ??
              project.checker.getAnyType(),
          ),
        );
        // What sets a large result apart is the field that a condition changes.
        const contrasts = others
          .filter((it) => it.seen?.result?.fields)
          .map((it) => new Map(leaves(it.seen.result, "")));
        const differing = leaves(result, "").filter(
          ([place, it]) =>
            place && it.length < 20 && contrasts.length > 0 && contrasts.every((other) => other.get(place) !== it),
        );
        const [place, value] = differing.find(([it]) => !it.endsWith(".length")) ?? [];
        const [emptied] = differing.find(([it, count]) => /.\.length$/.test(it) && count === "0") ?? [];
        if (emptied || place)
          return {
            verb: "return",
            rest: emptied ? `no ${emptied.slice(1, -7)}` : `${place?.replace(/^\./, "")} as ${value}`,
            lines,
          };
        /** @param {string} stub */
        const gives = (stub) =>
          new RegExp(`\\b${stub.split(".").pop()}: [^,]*Value\\(${result}\\)`).test(script.lines.join());
        const giver = script.variables.includes(String(result)) && used.find(gives);
        if (giver) return { verb: "return", rest: `${described(result)} from ${giver}`, lines };
        // A bare value means little without what it was given.
        const given = /\(((?:"[^"]*"|[\d.]+|true|false|, ){1,5})\)$/.exec(call)?.[1];
        if (given && given.length < 40 && script.conditions.length + used.length === 0 && described(result) === result)
          return { verb: "return", rest: `${result} for ${given}`, lines };
        return {
          verb: "return",
          rest:
            described(result) ||
            (noun
              ? `the ${words(noun)}`
              : `its ${listed(Object.keys(Object(result).fields).slice(0, 2).map(words).concat("other fields"))}`),
          lines,
        };
      }
      const changed = readers.findIndex(
        (_, at) => seen.after[at].result && JSON.stringify(seen.after[at]) !== JSON.stringify(seen.before[at]),
      );
      if (changed >= 0) {
        const state = steady((it) => it.after[changed].result);
        const reading = kit.equal(`${seen.after[changed].isAsync ? "await " : ""}${readers[changed]}`, state);
        const reader = /\.(\w+)\(/.exec(readers[changed])?.[1];
        const rest =
          typeof state === "string" && state.length < 20 ? `${reader} return ${state}` : `what ${reader} returns`;
        if (reading.length > 0)
          return {
            verb: rest.startsWith("what") ? "change" : "make",
            rest,
            lines: [...setUp, `${made};`, "", ...reading, ...checks],
          };
      }
      const status = checked.find((it) => /\.(status|sendStatus)$/.test(it));
      const isEarly = result === "undefined" && others.some((it) => it.seen?.result && it.seen.result !== "undefined");
      if (isEarly)
        return {
          verb: "return",
          rest: "undefined",
          lines: [...setUp, `const result = ${made};`, "", ...kit.equal("result", result), ...checks],
        };
      if (checks.length === 0) return undefined;
      const lines = [...setUp, `${made};`, "", ...checks];
      if (status) return { verb: "respond", rest: `with ${spell(seen.calls[status][0][0])}`, lines };
      if (set.length > 0) return { verb: "set", rest: `${changes[0].name}.${changes[0].key}`, lines };
      if (checked.includes("next") && /Error/.test(JSON.stringify(seen.calls.next)))
        return { verb: "pass", rest: "an error to next", lines };
      const last = checked.filter((it) => !READS.test(String(it.split(".").pop()))).slice(-2);
      return last.length === 0 && idle
        ? { verb: "skip", rest: idle, lines }
        : { verb: "call", rest: listed(last.length > 0 ? last : checked.slice(-1)), lines };
    },
  };
}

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
  if (!isInjected && !ts.getDecorators(type)?.length && !hasServices()) return;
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

module.exports = { described, findCalls, listed };

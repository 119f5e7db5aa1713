// Tests of React's components and hooks, and of the functions that change what they show, through Testing Library.
"use strict";

const { importsOf } = require("./tw-home.cjs");
const { playing } = require("./tw-playing.cjs");
const { checksOf, factsOf, stepsOn } = require("./tw-screen.cjs");
const { argumentsText, fixed, keyOf, oneOf } = require("./tw-script.cjs");
const { callsMethods } = require("./tw-stand-ins.cjs");
const { factsOfState, listedFor, watcherOf } = require("./tw-state.cjs");
const { all, namesIn, rootOf, ts } = require("./tw-syntax.cjs");
const { Unknowable } = require("./tw-values.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-project.cjs").Project} Project */
/** @typedef {import("./tw-script.cjs").Script} Script */
/** @typedef {import("./tw-search.cjs").Step} Step */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {import("./tw-playing.cjs").Play} Play */

const LIBRARY = "@testing-library/react";
const MAX_TRIGGERS = 2;

/**
 * What the project's own tests do to the state that the target shares: the calls that they wrap in `act`, and what they render.
 * @param {Project} project
 */
function habitsOf(project) {
  const own = project.closure(project.path);
  /** @param {Node} name */
  const isRelated = (name) => {
    const { fileName } = project.definition(name).getSourceFile();
    return project.sources.includes(fileName) && (own.has(fileName) || project.closure(fileName).has(project.path));
  };
  const tests = project.compiled(project.tests).filter((it) => it.text.includes(LIBRARY));
  const calls = tests.flatMap((it) => all(it, ts.isCallExpression));
  const acted = calls
    .filter((it) => it.expression.getText() === "act")
    .flatMap((it) => all(it.arguments[0] ?? it, ts.isCallExpression));
  const plain = acted.filter(
    (it) =>
      ts.isExpressionStatement(it.parent) && it.arguments.length > 0 && namesIn(it).size === 1 && isRelated(rootOf(it)),
  );
  /** @param {import("typescript").CallExpression} call */
  const likes = (call) =>
    plain
      .filter((it) => it.expression.getText() === call.expression.getText())
      .sort((a, b) => a.getWidth() - b.getWidth());
  const triggers = plain
    .filter((it) => likes(it)[0] === it)
    .sort((a, b) => likes(b).length - likes(a).length)
    .slice(0, MAX_TRIGGERS);
  const rendered = calls
    .filter((it) => it.expression.getText() === "render")
    .flatMap((it) => all(it, ts.isJsxSelfClosingElement));
  const stage = rendered.find(
    (it) =>
      it.attributes.properties.length === 0 &&
      it.getSourceFile() === triggers[0]?.getSourceFile() &&
      isRelated(it.tagName),
  );
  return { tests, triggers, stage };
}

/**
 * Gives a test file what Testing Library needs under this runner.
 * @param {Values} values
 * @param {import("typescript").SourceFile[]} tests Those that use it already.
 */
function equip({ home, project }, tests) {
  const { framework } = project.order.host;
  // A project's own `render` wraps its providers around what it is given.
  const isRender = (/** @type {[string, import("./tw-home.cjs").Origin]} */ [name, { from }]) =>
    /^(render|customRender|renderWith\w+)$/.test(name) && from !== LIBRARY;
  const [own] = tests.flatMap((file) => [...importsOf(file)].filter(isRender).map(([name]) => ({ name, file })));
  for (const name of ["render", "renderHook", "screen", "fireEvent", "act", "waitFor", "cleanup"])
    home.provide(name, { from: LIBRARY, member: name });
  const render =
    own && !home.exists && home.borrow(own.name, own.file) ? own.name : ([...home.own].find(isRender)?.[0] ?? "render");
  const needsReact =
    project.options.jsx === ts.JsxEmit.React ||
    (project.options.jsx !== ts.JsxEmit.ReactJSX && importsOf(project.file).has("React"));
  if (needsReact) home.providePackage("React", "react");
  const texts = [...project.tests, ...project.sources.filter((it) => /setup|config/i.test(it))].map((it) =>
    project.text(it),
  );
  const setUps = texts.filter((it) => !/\b(it|test)\(/.test(it)).join("\n");
  if (!home.exists) {
    const comment = /\/\*\*?[\s*]*@\w+-environment[^/]*\/|\/\/ *@\w+-environment.*/;
    const isSet =
      /jsdom|happy-dom/.test(project.order.host.settings) || framework !== "vitest" || !project.version("jsdom");
    home.environment =
      tests.map((it) => comment.exec(it.text)?.[0]).find(Boolean) ?? (isSet ? "" : "// @vitest-environment jsdom");
  }
  const hasMatchers = project.version("@testing-library/jest-dom") > 0 && ["jest", "vitest"].includes(framework);
  const entry = `@testing-library/jest-dom${framework === "vitest" && project.version("@testing-library/jest-dom") >= 6 ? "/vitest" : ""}`;
  if (hasMatchers && !(setUps + home.file.text + project.order.host.settings).includes("jest-dom"))
    home.needs.add(home.isModule ? `import "${entry}";` : `require("${entry}");`);
  const cleansUp =
    framework !== "vitest" ||
    /globals["']?:\s*true|--globals/.test(project.order.host.settings) ||
    /\bcleanup\b/.test(setUps + home.file.text);
  if (!cleansUp) home.needs.add(`${home.provide("afterEach", { from: "vitest", member: "afterEach" })}(cleanup);`);
  return { render, hasMatchers };
}

/**
 * The components that may have to stand around the target: a router, and the providers of the contexts that it uses.
 * @param {Values} values
 * @param {string} [tested]
 */
function wrappersOf({ home, project }, tested) {
  const files = project.compiled([...project.closure(project.path)]);
  const router = files.flatMap((it) => [...importsOf(it).values()]).find((it) => /^react-router(-dom)?$/.test(it.from));
  const providers = files
    .flatMap((it) => project.exportsOf(it))
    .filter((it) => /^[A-Z]\w*Provider$/.test(it.name) && it.name !== tested);
  const names = [
    ...(router ? [home.provide("MemoryRouter", { from: router.from, member: "MemoryRouter" })] : []),
    ...new Set(providers.map((it) => home.take(it))),
  ];
  return names.slice(0, 3).map((name) => oneOf([{ value: fixed(undefined) }, { value: fixed(name), says: "" }]));
}

/**
 * @param {Values} values
 * @param {import("typescript").CallExpression[]} triggers
 * @returns {Step[]}
 */
function triggering({ home }, triggers) {
  return triggers.flatMap((call) => {
    const text = home.quote(call);
    return text ? [{ says: call.expression.getText(), write: () => [`act(() => { ${text}; });`] }] : [];
  });
}

/**
 * The record that the component's own tests give it for a prop, with only those fields changed that a case varies.
 * @param {Values} values
 * @param {string} component
 * @param {import("./tw-values.cjs").Want} want
 * @returns {import("./tw-script.cjs").Value | undefined}
 */
function sampleFor(values, component, want) {
  const { checker, home } = values;
  const attributes = all(home.file, ts.isJsxAttribute).filter(
    (it) => it.name.getText() === want.name && it.parent.parent.tagName.getText() === component,
  );
  const given = attributes.map((it) => Object(it.initializer).expression?.getText() ?? "");
  const sample = given.find((it) => home.own.has(/^(\w+)(\[\d+\]|\.\w+)*$/.exec(it)?.[1] ?? ""));
  if (!sample || !want.use?.fields.size || callsMethods(want.use) || want.use.kind) return undefined;
  const fields = values.fields(want, want.type).map(([key, value]) => {
    /** @param {Script} script */
    const varied = (script) => {
      const [text, usual] = [value(script), value(script.usual())];
      return text === usual ? undefined : `${keyOf(key)}: ${text}`;
    };
    // The sample may have a flag either way.
    const property = want.type?.getProperty(key);
    const isFlag = property && checker.typeToString(checker.getTypeOfSymbol(property)).startsWith("boolean");
    const flags = [true, false].map((it) => ({ value: fixed(`${key}: ${it}`), says: `${want.label}.${key} is ${it}` }));
    return isFlag && want.use?.fields.has(key) ? oneOf([{ value: fixed(undefined) }, ...flags]) : varied;
  });
  return (script) => {
    const changes = fields.flatMap((it) => it(script) ?? []);
    const variant = `{ ...${sample}, ${changes.join(", ")} }`;
    return changes.length === 0 ? sample : script.declare(script.name(want.name, want), variant);
  };
}

/** @type {(values: Values, name: string, component: import("typescript").FunctionLikeDeclaration, steps: Step[], kit: ReturnType<typeof equip>) => Play} */
function component(values, name, declaration, triggers, { render, hasMatchers }) {
  const { checker, follower } = values;
  const [parameter] = declaration.parameters;
  const use = follower.bind(parameter?.name);
  const declared = parameter && checker.getTypeAtLocation(parameter);
  // Without annotations, what the compiler makes of a pattern says no more than the pattern.
  const type = declared && !(declared.flags & ts.TypeFlags.Any) && values.home.isTyped ? declared : undefined;
  const props = values
    .fields({ type, use: Object.assign(use, { isPassed: false }), name: "props", label: "", depth: -1 }, type)
    .map(([key, value]) => {
      const alias = type?.getProperty(key)?.valueDeclaration;
      const cast = alias && ts.isPropertySignature(alias) && alias.type ? values.home.quote(alias.type) : undefined;
      const property = type?.getProperty(key);
      const own = property && checker.getNonNullableType(checker.getTypeOfSymbol(property));
      const want = { type: own, use: use.fields.get(key), name: key, label: key, cast, depth: 0 };
      return { key, value: sampleFor(values, name, want) ?? values.named(want, value) };
    });
  const wrappers = wrappersOf(values, name);
  const watcher = watcherOf(values, declaration);
  const watching = oneOf([
    { value: fixed(undefined) },
    ...(watcher ? [{ value: fixed(watcher.element), says: "" }] : []),
  ]);
  return playing(values, {
    node: declaration,
    start(script) {
      const given = props.map(({ key, value }) => ({ key, text: value(script) })).filter((it) => it.text !== undefined);
      const inner = given.find((it) => it.key === "children")?.text;
      const attributes = given
        .filter((it) => it.key !== "children")
        .map(({ key, text = "" }) =>
          text === "true" ? ` ${key}` : /^"[^\\&]*"$/.test(text) ? ` ${key}=${text}` : ` ${key}={${text}}`,
        );
      const children =
        inner && (/^"[\w ]+"$/.test(inner) ? inner.slice(1, -1) : inner.startsWith("<") ? inner : `{${inner}}`);
      const element = `<${name}${attributes.join("")}${children ? `>${children}</${name}>` : " />"}`;
      const around = wrappers.flatMap((it) => it(script) ?? []);
      const beside = watching(script) ?? "";
      if (beside && watcher) script.lines.push(...watcher.lines);
      const content = beside && around.length === 0 ? `<>${element}${beside}</>` : element + beside;
      return [`${render}(${around.reduceRight((text, it) => `<${it}>${text}</${it}>`, content)});`];
    },
    look: `tw.page(twLibrary).concat(${watcher?.look ?? "[]"})`,
    facts(seen) {
      const state = seen.at(-1)?.state;
      const page = factsOf(state ? seen.slice(0, -1) : seen, checksOf(values.kit, hasMatchers));
      return [...page, ...(state && watcher ? watcher.facts(state) : [])];
    },
    next: (run) => [...triggers, ...stepsOn(run.seen, values.samples)],
  });
}

/** @type {(values: Values, name: string, hook: import("typescript").FunctionLikeDeclaration, steps: Step[]) => Play} */
function hook(values, name, declaration, triggers) {
  const { checker, project } = values;
  const inputs = values.parameters(declaration);
  const wrappers = wrappersOf(values);
  /** @type {(type: import("typescript").Type, place: string, depth: number) => Step[]} */
  const actions = (type, place, depth) => {
    const callee = type.getCallSignatures()[0]?.declaration;
    if (!callee) {
      const members =
        depth > 1 || checker.isArrayType(type) || !(type.flags & ts.TypeFlags.Object)
          ? []
          : type.getProperties().filter((it) => !checker.isTupleType(type) || /^\d/.test(it.name));
      return members.flatMap((it) =>
        actions(
          checker.getNonNullableType(checker.getTypeOfSymbol(it)),
          /^\d/.test(it.name) ? `${place}[${it.name}]` : `${place}.${it.name}`,
          depth + 1,
        ),
      );
    }
    if (!project.isOwn(callee) || ts.isJSDocSignature(callee)) return [];
    const isAsync = /^async\b/.test(callee.getText());
    try {
      const given = values.parameters(callee).map((value, at) => {
        const listed = listedFor(values, returned, callee.parameters[at]);
        return listed ? oneOf([{ value }, { value: fixed(listed), says: "" }]) : value;
      });
      const says = /\w+$/.exec(place)?.[0] ?? Object(callee.parent).name?.text ?? "its function is called";
      /** @param {Script} script */
      const call = (script) => `${place}(${argumentsText(given, script)})`;
      const isQuery =
        type.getCallSignatures()[0].getReturnType().flags &
        (ts.TypeFlags.NumberLike | ts.TypeFlags.StringLike | ts.TypeFlags.BooleanLike);
      if (isQuery && /^(get|is|has|can|calculate|compute|format|find)/.test(says))
        return [{ says, isLast: true, write: (script) => [`const answer = ${call(script)};`] }];
      return [
        {
          says,
          write: (script) => [
            isAsync ? `await act(async () => { await ${call(script)}; });` : `act(() => { ${call(script)}; });`,
          ],
        },
      ];
    } catch (error) {
      if (error instanceof Unknowable) return [];
      throw error;
    }
  };
  const returned = checker.getTypeAtLocation(declaration).getCallSignatures()[0].getReturnType();
  const steps = [...triggers, ...actions(checker.getNonNullableType(returned), "result.current", 0)];
  return playing(values, {
    node: declaration,
    start(script) {
      const wrapper = wrappers.map((it) => it(script)).find(Boolean);
      return [
        `const { result } = renderHook(() => ${name}(${argumentsText(inputs, script)})${wrapper ? `, { wrapper: ${wrapper} }` : ""});`,
      ];
    },
    look: "tw.shape(result.current)",
    facts: (shape) => factsOfState(values, returned, "result.current", shape),
    next: () => steps,
  });
}

/** @type {(values: Values, name: string, callee: import("typescript").FunctionLikeDeclaration, stage: string, steps: Step[], kit: ReturnType<typeof equip>) => Play} */
function action(values, name, callee, stage, triggers, { render, hasMatchers }) {
  const inputs = values.parameters(callee);
  const isAsync = /\bawait\b|\.then\(/.test(callee.getText());
  /** @type {Step} */
  const main = {
    says: name,
    write: (script) => [
      `${isAsync ? "await act(async " : "act("}() => { ${name}(${argumentsText(inputs, script)}); });`,
    ],
  };
  return playing(values, {
    node: callee,
    start: () => [`${render}(${stage});`],
    look: "tw.page(twLibrary)",
    facts: (page) => factsOf(page, checksOf(values.kit, hasMatchers)),
    next: () => triggers,
    main,
  });
}

/** @param {import("./tw-workshop.cjs").Workshop} workshop */
function findReact(workshop) {
  const { project } = workshop;
  if (!project.version("react")) return;
  const { tests, triggers, stage } = habitsOf(project);
  for (const exported of project.exportsOf(project.file).filter((it) => it.node.getSourceFile() === project.file)) {
    const declaration = project.functionOf(exported.node);
    if (!declaration) continue;
    const hasJsx = /<\/|\/>/.test(declaration.getText());
    const name =
      hasJsx && ["default", "*"].includes(exported.member)
        ? exported.name.replace(/^./, (it) => it.toUpperCase())
        : exported.name;
    const [isComponent, isHook] = [hasJsx && /^[A-Z]/.test(name), /^use[A-Z]/.test(name)];
    const isAction = stage && triggers.some((it) => project.definition(rootOf(it)) === declaration);
    if (!isComponent && !isHook && !isAction) continue;
    if (project.version(LIBRARY) < (isHook ? 13.1 : 1)) {
      workshop.defer(
        name,
        declaration,
        `its tests need ${LIBRARY}${isHook ? " 13.1 or later" : ""}, which is not installed`,
      );
      continue;
    }
    // Shared state is put back by the hooks of the file whose calls change it.
    const usesState = !isComponent || /\buse[A-Z]\w*\(/.test(declaration.getText());
    const used = usesState ? triggers : [];
    const values = workshop.valuesFor(used[0]?.getSourceFile().fileName, isComponent);
    const [kit, steps] = [equip(values, tests), triggering(values, used)];
    values.home.take({ ...exported, name });
    if (isComponent)
      workshop.add(values, exported.name, declaration, () => ({
        ...component(values, name, declaration, steps, kit),
        node: declaration,
        suite: name,
      }));
    else if (isHook)
      workshop.add(values, name, declaration, () => ({
        ...hook(values, name, declaration, steps),
        node: declaration,
        suite: name,
      }));
    else {
      const members = project.checker.getTypeOfSymbol(exported.symbol).getProperties();
      const callees = members.map((it) => ({
        name: `${name}.${it.name}`,
        callee: it.valueDeclaration && project.functionOf(it.valueDeclaration),
      }));
      const element = String(stage && values.home.quote(stage));
      for (const { name: own, callee } of [{ name, callee: declaration }, ...callees])
        if (callee)
          workshop.add(values, own, callee, () => ({
            ...action(values, own, callee, element, steps, kit),
            node: callee,
            suite: own,
          }));
    }
  }
}

module.exports = { findReact };

// Finds React's components and hooks, and the functions that change what they show.
"use strict";

const { component } = require("./tw-component.cjs");
const { guardOf, hook, unprovided } = require("./tw-hook.cjs");
const { LIBRARY, equip } = require("./tw-library.cjs");
const { playing } = require("./tw-playing.cjs");
const { PROVIDER, packageOf } = require("./tw-providers.cjs");
const { checksOf, factsOf } = require("./tw-screen.cjs");
const { argumentsText } = require("./tw-script.cjs");
const { all, namesIn, rootOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-project.cjs").Project} Project */
/** @typedef {import("./tw-search.cjs").Step} Step */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {import("./tw-playing.cjs").Play} Play */

const HOOK = /^use[A-Z]/;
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
    code: [callee],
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
  const exports = project.exportsOf(project.file).filter((it) => it.node.getSourceFile() === project.file);
  // A provider's code shows through the hook beside it.
  const hasHook = exports.some((it) => HOOK.test(it.name));
  for (const exported of exports.filter((it) => !hasHook || !PROVIDER.test(it.name))) {
    const declaration = project.functionOf(exported.node);
    if (!declaration) continue;
    const hasJsx = /<\/|\/>/.test(declaration.getText());
    const name =
      hasJsx && ["default", "*"].includes(exported.member)
        ? exported.name.replace(/^./, (it) => it.toUpperCase())
        : exported.name;
    const [isComponent, isHook] = [hasJsx && /^[A-Z]/.test(name), HOOK.test(name)];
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
    const values = workshop.valuesFor(
      used[0]?.getSourceFile().fileName,
      isComponent || Boolean(packageOf(project, /^react-redux$/)),
    );
    const [kit, steps] = [equip(values, tests), triggering(values, used)];
    values.home.take({ ...exported, name });
    const own = { node: declaration, suite: name };
    if (isComponent) {
      workshop.add(values, exported.name, declaration, () => ({
        ...component(values, name, declaration, steps, kit),
        ...own,
      }));
    } else if (isHook) {
      const guard = guardOf(declaration);
      workshop.add(values, name, declaration, () => ({ ...hook(values, exported, declaration, steps), ...own }));
      if (guard) workshop.add(values, name, guard, () => ({ ...unprovided(values, name), ...own, node: guard }));
    } else {
      const members = project.checker.getTypeOfSymbol(exported.symbol).getProperties();
      const callees = members.map((it) => ({
        name: `${name}.${it.name}`,
        callee: it.valueDeclaration && project.functionOf(it.valueDeclaration),
      }));
      const element = String(stage && values.home.quote(stage));
      for (const { name: member, callee } of [{ name, callee: declaration }, ...callees])
        if (callee)
          workshop.add(values, member, callee, () => ({
            ...action(values, member, callee, element, steps, kit),
            node: callee,
            suite: member,
          }));
    }
  }
}

module.exports = { findReact };

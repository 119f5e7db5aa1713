// Reads an Express application's routes from its source: each one's whole path, its handlers, and the application that serves it.
"use strict";

const { words } = require("./tw-samples.cjs");
const { all, hasBody, rootOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-project.cjs").Project} Project */
/**
 * @typedef {object} Route
 * @property {string} method
 * @property {string} path
 * @property {string} mount The part of the path that leads to its router.
 * @property {Node} router
 * @property {string[]} siblings The methods that its path has routes for.
 * @property {Node[]} handlers As they are written.
 * @property {import("typescript").FunctionLikeDeclaration[]} functions Those that are the project's own.
 * @property {boolean} isGuarded Some middleware stands before it.
 * @property {{ exported: import("./tw-project.cjs").Export, isRouter: boolean } | undefined} app
 */

const METHOD = /^(get|post|put|patch|delete)$/;
const MAKES_APP = /^(express|require\(.express.\))\(\)$/;
const MAKES_ROUTER = /^(new )?(express\.|require\(.express.\)\.)?Router\(/;

/**
 * The call that made the application or the router that an expression stands for.
 * @param {Project} project
 * @param {Node} node
 * @returns {Node | undefined}
 */
function routerOf(project, node, hops = 0) {
  const found = project.definition(node);
  const isMaker = (/** @type {Node} */ it) => MAKES_APP.test(it.getText()) || MAKES_ROUTER.test(it.getText());
  if (isMaker(found))
    return ts.isCallExpression(found) &&
      ts.isCallExpression(Object(found.expression).expression ?? found.expression) &&
      !found.getText().startsWith("require")
      ? routerOf(project, Object(found.expression).expression)
      : found;
  if (hops > 3) return undefined;
  const required = /^require\(.(.+).\)$/.exec(found.getText())?.[1];
  const file = ts.isSourceFile(found)
    ? found
    : required && project.program.getSourceFile(project.resolve(required, found.getSourceFile().fileName) ?? "");
  if (file)
    return project
      .exportsOf(file)
      .map((it) => routerOf(project, it.node, hops + 1))
      .find(Boolean);
  // A factory stands for what it makes.
  const factory = ts.isCallExpression(found)
    ? project.functionOf(found.expression)
    : hasBody(found)
      ? found
      : undefined;
  return factory && all(factory, ts.isCallExpression).filter(isMaker).pop();
}

/** @type {(project: Project, node: Node | undefined) => string | undefined} */
function pathOf(project, node) {
  const found = node && project.definition(node);
  return found && ts.isStringLiteralLike(found) && found.text.startsWith("/") ? found.text : undefined;
}

/**
 * @param {Project} project
 * @param {Node} handler
 * @returns {import("typescript").FunctionLikeDeclaration[]}
 */
function functionsOf(project, handler) {
  const found = project.definition(handler);
  if (ts.isArrayLiteralExpression(found)) return found.elements.flatMap((it) => functionsOf(project, it));
  const wrapped = project.functionOf(found);
  if (wrapped) return [wrapped];
  const factory = ts.isCallExpression(found) && project.functionOf(found.expression);
  return factory
    ? all(factory.body, hasBody)
        .filter((it) => it.parameters.length >= 2)
        .slice(0, 1)
    : [];
}

/**
 * @param {Project} project
 * @returns {Route[]}
 */
function routesOf(project) {
  const files = project.compiled(project.sources);
  const calls = files
    .flatMap((it) => all(it, ts.isCallExpression))
    .filter((it) => ts.isPropertyAccessExpression(it.expression));
  /** @param {import("typescript").CallExpression} call */
  const nameOf = (call) => Object(call.expression).name.text;
  /** @param {Node} node */
  const holderOf = (node) =>
    routerOf(project, /^this\./.test(node.getText()) ? Object(Object(node).expression).expression : rootOf(node));
  /** @type {{ outer: Node | undefined, inner: Node | undefined, prefix: string, before: Node[] }[]} */
  const mounts = calls
    .filter((it) => nameOf(it) === "use" && it.arguments.length > 0)
    .flatMap((call) => {
      const [outer, last] = [holderOf(call), call.arguments[call.arguments.length - 1]];
      const row = ts.isPropertyAccessExpression(last) && `${last.expression.getText()}.`;
      const isOfTable =
        row && call.arguments.length > 1 && call.arguments[0].getText().startsWith(row) && row !== "this.";
      const inner = isOfTable ? undefined : routerOf(project, last);
      const prefix = pathOf(project, call.arguments[0]);
      if (inner)
        return [{ outer, inner, prefix: prefix ?? "", before: call.arguments.slice(Number(Boolean(prefix)), -1) }];
      if (!isOfTable) return [];
      // The routers are rows of a table, each beside its path.
      return all(call.getSourceFile(), ts.isObjectLiteralExpression).flatMap(({ properties }) => {
        const [path] = properties.flatMap((it) => pathOf(project, it) ?? []);
        return path
          ? [
              {
                outer,
                inner: properties.map((it) => routerOf(project, it)).find(Boolean),
                prefix: path,
                before: call.arguments.slice(0, 0),
              },
            ]
          : [];
      });
    });
  /** @param {Node} router */
  const exportOf = (router) => {
    const file = router.getSourceFile();
    const listens = all(file, ts.isCallExpression).some(
      (it) =>
        /\.listen$/.test(it.expression.getText()) &&
        !ts.findAncestor(it, (around) => hasBody(around) || ts.isIfStatement(around)),
    );
    const fits = (/** @type {import("./tw-project.cjs").Export} */ it) =>
      routerOf(project, it.node) === router &&
      !project.functionOf(it.node)?.parameters.some((its) => !its.initializer && !its.questionToken);
    return listens ? undefined : project.exportsOf(file).find(fits);
  };
  const routes = calls
    .filter((it) => METHOD.test(nameOf(it)))
    .flatMap((call) => {
      const chain = all(call.expression, ts.isCallExpression).find((it) => /\.route$/.test(it.expression.getText()));
      const [own, router] = [pathOf(project, (chain ?? call).arguments[0]), holderOf(call)];
      const handlers = call.arguments.slice(chain ? 0 : 1);
      if (!own || !router || handlers.length === 0 || /[*({]/.test(own)) return [];
      let [path, top, before] = [own, router, /** @type {Node[]} */ ([])];
      for (
        let mount, hops = 0;
        hops < 5 && (mount = mounts.find((it) => it.inner === top && it.outer && it.outer !== top));
        hops++
      )
        [path, top, before] = [
          mount.prefix.replace(/\/$/, "") + path,
          /** @type {Node} */ (mount.outer),
          [...mount.before, ...before],
        ];
      // Where the application cannot be imported, the router is served by itself.
      const whole = MAKES_APP.test(top.getText()) ? exportOf(top) : undefined;
      const alone = whole ? undefined : exportOf(router);
      const exported = whole ?? (alone && !project.functionOf(alone.node) ? alone : undefined);
      const usesAll = calls.some(
        (it) =>
          nameOf(it) === "use" && it.getSourceFile() === call.getSourceFile() && /auth|protect/i.test(it.getText()),
      );
      return {
        method: nameOf(call),
        path: path.replace(/(?<=.)\/$/, ""),
        mount: path.slice(0, -own.length),
        router,
        handlers,
        functions: [...(whole ? before : []), ...handlers].flatMap((it) => functionsOf(project, it)),
        isGuarded: usesAll || before.length + handlers.length > 1,
        app: exported && { exported, isRouter: !whole },
      };
    });
  return routes.map((route) => ({
    ...route,
    siblings: routes.filter((it) => it.path === route.path).map((it) => it.method),
  }));
}

/** A path up to its first parameter. @param {Route} route */
const stemOf = (route) => route.path.replace(/\/:.*/, "");

/** The kind of thing that a route is about, by the last plural in its path. @param {Route} route */
function nounOf(route) {
  const plural = stemOf(route)
    .split("/")
    .reverse()
    .find((it) => /[^su]s$/.test(it) && it.length > 3);
  return words(plural ?? "")
    .replace(/ies$/, "y")
    .replace(/s$/, "");
}

module.exports = { METHOD, nounOf, routesOf, stemOf };

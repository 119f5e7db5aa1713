// How the project's own tests send requests: to which route, from which suite, through which client, and signed in how.
"use strict";

const { METHOD, stemOf } = require("./tw-routes.cjs");
const { suitesAround } = require("./tw-suites.cjs");
const { all, linksAfter, rootOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("typescript").CallExpression} Call */
/** @typedef {import("./tw-routes.cjs").Route} Route */
/**
 * A request in a test.
 * @typedef {object} Sent
 * @property {Route} route
 * @property {Node} client What the method is called on.
 * @property {Node | undefined} test
 * @property {Call[]} suites Outermost first.
 * @property {Call | undefined} credentials The link of its chain that signs it in.
 * @property {Node | undefined} body
 */

const SIGNS_IN = /authorization|api-key|token|cookie/i;
const IS_REFUSED = /invalid|wrong|bad|expired|fake/i;

/**
 * A path as it would be sent, with 1 for each part that is computed.
 * @param {import("./tw-project.cjs").Project} project
 * @param {Node} node
 * @returns {string}
 */
function pathOf(project, node) {
  const found = project.definition(node);
  if (ts.isStringLiteralLike(found)) return found.text;
  if (ts.isBinaryExpression(found)) return pathOf(project, found.left) + pathOf(project, found.right);
  if (!ts.isTemplateExpression(found)) return "1";
  return found.head.text + found.templateSpans.map((it) => pathOf(project, it.expression) + it.literal.text).join("");
}

/** @param {Call} call */
const methodOf = (call) => String(Object(call.expression).name?.text);

/** @param {Call} call */
const argumentsOf = (call) => call.arguments.map((it) => it.getText()).join(", ");

class Habits {
  /**
   * @param {import("./tw-project.cjs").Project} project
   * @param {Route[]} routes
   */
  constructor(project, routes) {
    /** @type {Sent[]} */
    this.sent = project
      .compiled(project.tests)
      .flatMap((it) => all(it, ts.isCallExpression))
      .filter((it) => METHOD.test(methodOf(it)) && it.arguments.length === 1)
      .flatMap((call) => {
        const parts = pathOf(project, call.arguments[0])
          .replace(/\?.*|(?<=.)\/$/, "")
          .split("/");
        const route = routes.find((it) => {
          const own = it.path.split("/");
          return (
            it.method === methodOf(call) &&
            own.length === parts.length &&
            own.every((part, at) => part === parts[at] || part.startsWith(":"))
          );
        });
        const suites = suitesAround(call);
        if (!route || !suites) return [];
        const links = linksAfter(call);
        const signsIn = (/** @type {Call} */ it) =>
          methodOf(it) === "auth" || (methodOf(it) === "set" && SIGNS_IN.test(argumentsOf(it)));
        return {
          route,
          client: Object(call.expression).expression,
          test: ts.findAncestor(call, (it) => ts.isCallExpression(it) && /^(it|test)$/.test(rootOf(it).getText())),
          suites,
          credentials: links.find((it) => signsIn(it) && !IS_REFUSED.test(argumentsOf(it))),
          body: links.find((it) => methodOf(it) === "send")?.arguments[0],
        };
      });
  }

  /**
   * Whether most tests of a suite end with a request to the route.
   * @param {Node | undefined} suite
   * @param {Route} route
   */
  isAbout(suite, route) {
    const inside = this.sent.filter((it) => it.test && it.suites.some((its) => its === suite));
    const last = [...new Map(inside.map((it) => [it.test, it.route])).values()];
    return last.filter((it) => it === route).length * 2 > last.length;
  }

  /**
   * The request that new tests of a route should follow, and whether they belong in its file.
   * @param {Route} route
   * @param {string} own The test file that is named after the target.
   */
  modelFor(route, own) {
    /** @param {Sent} it */
    const kinship = (it) => [
      it.route === route && this.isAbout(it.suites.at(-1), route),
      it.client.getSourceFile().fileName === own,
      it.route === route,
      stemOf(it.route) === stemOf(route) || (it.route.router === route.router && route.mount !== ""),
    ];
    /** @param {Sent} it */
    const score = (it) =>
      [...kinship(it), !route.isGuarded || it.credentials].reduce(
        (sum, has) => 2 * Number(sum) + Number(Boolean(has)),
        0,
      );
    // An application that a test puts together serves only the routers that it mounts.
    const servesIt = (/** @type {Sent} */ it) =>
      it.route.router === route.router || !/\bexpress\(\)/.test(it.client.getSourceFile().text);
    const [model] = this.sent
      .filter((it) => it.test && servesIt(it))
      .sort((a, b) => Number(score(b)) - Number(score(a)));
    return model && { model, isKin: kinship(model).some(Boolean) };
  }

  /**
   * The link that signs a request in, as a test in `home` can write it. Those of the route itself come first.
   * @param {Route} route
   * @param {import("./tw-home.cjs").Home} home
   */
  credentialsFor(route, home) {
    const signed = this.sent.filter((it) => it.credentials);
    for (const { credentials } of [...signed.filter((it) => it.route === route), ...signed]) {
      const given = credentials?.arguments.map((it) => home.reuse(it));
      if (credentials && given?.every(Boolean)) return `.${methodOf(credentials)}(${given.join(", ")})`;
    }
    return undefined;
  }
}

module.exports = { Habits };

// Finds the routes of an Express application to test, and for each its file, its suite and its client.
"use strict";

const fs = require("fs");
const path = require("path");

const { Endpoint } = require("./tw-endpoint.cjs");
const { Examples } = require("./tw-examples.cjs");
const { Habits } = require("./tw-habits.cjs");
const { routesOf, stemOf } = require("./tw-routes.cjs");

/** @typedef {import("./tw-routes.cjs").Route} Route */
/** @typedef {import("./tw-values.cjs").Values} Values */
/** @typedef {import("./tw-workshop.cjs").Workshop} Workshop */

/**
 * A client for a project whose tests have none to follow.
 * @param {Values} values
 * @param {NonNullable<Route["app"]>} app
 * @param {string} mount
 * @returns {{ client: string, top: string[] }} With what it needs at the top of its file.
 */
function newClient({ home, project }, { exported, isRouter }, mount) {
  const factory = project.functionOf(exported.node);
  const isNameless =
    !isRouter && !factory && !home.own.has(exported.name) && ["*", "default"].includes(exported.member);
  const name = home.take(isNameless ? { ...exported, name: "app" } : exported);
  const request = home.providePackage("request", "supertest");
  if (factory)
    return {
      client: `${request}(${/^(export )?(default )?async\b/.test(factory.getText()) ? "await " : ""}${name}())`,
      top: [],
    };
  if (!isRouter) return { client: `${request}(${name})`, top: [] };
  const express = home.providePackage("express", "express");
  const served = mount ? `${JSON.stringify(mount)}, ${name}` : name;
  return { client: `${request}(app)`, top: [`const app = ${express}().use(${express}.json()).use(${served});`] };
}

/**
 * Where a route's tests go: beside its own or its neighbours', or else in a new file that starts as theirs do.
 * @param {Workshop} workshop
 * @param {Habits} habits
 * @param {Route} route
 */
function placeOf(workshop, habits, route) {
  const { order } = workshop.project;
  const own = path.join(order.root, order.home);
  const title = `${route.method.toUpperCase()} ${route.path}`;
  const { model, isKin } = habits.modelFor(route, own) ?? {};
  const file = model?.client.getSourceFile();
  if (!model || !file || (!isKin && fs.existsSync(own))) return { values: workshop.valuesFor(), title };
  // A new file for an open route has no use for a suite's signing in.
  const signsIn = habits.sent.some((it) => it.credentials && it.suites[0] === model.suites[0]);
  const bare = !isKin && !route.isGuarded && signsIn ? workshop.valuesAt(own, { file, suites: [] }) : undefined;
  const values = bare?.home.reuse(model.client)
    ? bare
    : workshop.valuesAt(isKin ? file.fileName : own, { file, suites: model.suites });
  const suites = values.home.setUps();
  const client = values.home.reuse(model.client);
  if (!isKin) {
    const shared = suites.flatMap((it) => it.shared);
    const outer = shared.length > 0 ? [{ title: route.mount || stemOf(route), shared }] : [];
    return { values, title, client, within: [...outer, { title, shared: [] }] };
  }
  if (habits.isAbout(model.suites.at(-1), route)) return { values, title, client, within: suites };
  // The suite of another route is not joined, but its set-up is repeated.
  const other = habits.isAbout(model.suites.at(-1), model.route) ? suites.pop() : undefined;
  return { values, title, client, within: [...suites, { title, shared: other?.shared ?? [] }] };
}

/**
 * The route that creates what this one is about.
 * @param {Route[]} routes
 * @param {Route} route
 */
function makerOf(routes, route) {
  const stem = stemOf(route);
  const isAbout = route.path !== stem || route.method === "get";
  const posts = routes.filter((it) => it.method === "post" && !it.path.includes(":") && isAbout);
  return (
    posts.find((it) => it.path === (stem || "/")) ??
    posts.find(
      (it) => route.path !== stem && it.router === route.router && path.posix.dirname(it.path) === (stem || "/"),
    )
  );
}

/** @param {Workshop} workshop */
function findRoutes(workshop) {
  const { project } = workshop;
  if (!project.version("express")) return;
  const routes = routesOf(project);
  const isOurs = (/** @type {import("typescript").Node} */ it) => it.getSourceFile() === project.file;
  // Middleware that routes share is tested on its own.
  const own = routes.filter((it) => isOurs(it.handlers[0]) || it.functions.slice(-1).some(isOurs));
  if (own.length === 0) return;
  const [habits, examples] = [new Habits(project, routes), new Examples(project)];
  for (const [at, route] of own.entries()) {
    const handler = route.functions.at(-1) ?? route.handlers[0];
    const { values, title, client, within } = placeOf(workshop, habits, route);
    const means = client
      ? { client, top: [] }
      : route.app && project.version("supertest") && newClient(values, route.app, route.mount);
    if (!means) {
      const reason = route.app
        ? "its tests need supertest, which is not installed"
        : "no module exports its application or its router";
      if (isOurs(route.handlers[0])) workshop.defer("", handler, reason);
      continue;
    }
    workshop.add(values, "", handler, () => {
      const setting = { ...means, habits, examples, maker: makerOf(routes, route), turn: at + 1 };
      return Object.assign(new Endpoint(values, route, setting).subject(), { suite: title, within });
    });
  }
}

module.exports = { findRoutes };

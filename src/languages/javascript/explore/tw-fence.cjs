// Loaded first into a runner that hosts the writer: it may connect only to what it listens on itself.
// So neither a set-up file nor an explored call reaches a database or a service, with or without a sandbox.
"use strict";

const net = require("net");
const path = require("path");

/** @type {Set<net.Server>} */
const servers = new Set();
const { listen } = net.Server.prototype;
const { connect } = net.Socket.prototype;
const fence = { refused: 0 };

/** @param {any} to A port, a path or options. */
function isOwn(to, host = to?.host ?? "localhost") {
  const file = typeof to === "string" && !Number(to) ? to : to?.path;
  if (file) return path.resolve(file) === process.env.TW_LOOP_HOST;
  const isServed = [...servers].some((it) => Object(it.address()).port === Number(to?.port ?? to));
  return isServed && ["localhost", "127.0.0.1", "::1"].includes(host);
}

net.Server.prototype.listen = function (/** @type {any[]} */ ...given) {
  servers.add(this.once("close", () => servers.delete(this)));
  return Reflect.apply(listen, this, given);
};

net.Socket.prototype.connect = function (/** @type {any[]} */ ...given) {
  const [to, host] = given.flat();
  if (isOwn(to, typeof host === "string" ? host : undefined)) return Reflect.apply(connect, this, given);
  fence.refused += 1;
  const error = Object.assign(new Error("explored code may reach no outside service"), { code: "ECONNREFUSED" });
  process.nextTick(() => this.destroy(error));
  // As for a real attempt, what is written waits.
  return Object.assign(this, { connecting: true });
};

// Jest gives its tests their own globals, but Node's own modules as they are.
Object.assign(net, { twFence: fence });

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** Stands between clients and a server on loopback, and goes wrong as a network does. */
export async function startProxy(port) {
  const links = new Set();
  let trouble: "reset" | "silent" | undefined;
  let inspect = (_text, _link) => undefined;

  const server = createServer((client) => {
    if (trouble === "reset") return client.resetAndDestroy();
    const upstream = connect(port, "127.0.0.1");
    const link = {
      isMute: trouble === "silent",
      losesAnswer: false,
      close: () => links.delete(link) && [client.resetAndDestroy(), upstream.end()],
    };
    links.add(link);
    client.setNoDelay().on("data", (chunk) => {
      if (!link.isMute) inspect(chunk.toString("latin1"), link);
      if (!link.isMute) upstream.write(chunk);
    });
    upstream.setNoDelay().on("data", (chunk) => {
      if (link.losesAnswer) link.close();
      else if (!link.isMute && client.writable) client.write(chunk);
    });
    client.on("error", () => {}).on("close", () => link.isMute || (links.delete(link) && upstream.end()));
    upstream.on("error", () => {}).on("close", () => link.isMute || (links.delete(link) && client.end()));
  });
  const closeAll = () => [...links].map((link) => link.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void [server.close(), closeAll()]);

  /** Resolves when a client has sent something that matches. */
  const at = (pattern, change) =>
    new Promise<void>((resolve) => {
      inspect = (text, link) => {
        if (!pattern.test(text)) return;
        inspect = () => undefined;
        Object.assign(link, change);
        resolve();
      };
    });

  return {
    port: server.address().port,
    /** The server never gets it, nor anything more on that connection. */
    holdBack: (pattern) => at(pattern, { isMute: true }),
    /** The server gets it, and the connection breaks in place of the answer. */
    loseAnswerTo: (pattern) => at(pattern, { losesAnswer: true }),
    /** `look` sees each piece that a client sends, just before the server does. */
    watch(look) {
      inspect = look;
    },
    cut(how: "reset" | "silent") {
      trouble = how;
      if (how === "reset") closeAll();
      for (const link of links) link.isMute = true;
    },
    /** A connection that has lost bytes is reset, as by a router that has forgotten it. */
    heal() {
      trouble = undefined;
      for (const link of [...links]) if (link.isMute) link.close();
    },
  };
}

/** A proxy for each of a pool's servers, and the `pool` setting that goes through them. */
export async function startProxies(servers, pool) {
  const [database, temporal] = await Promise.all([
    startProxy(servers.postgres.port),
    startProxy(servers.temporal.port),
  ]);
  const url = pool.database.replace(`:${servers.postgres.port}/`, `:${database.port}/`);
  return { database, temporal, pool: { ...pool, database: url, temporal: `127.0.0.1:${temporal.port}` } };
}

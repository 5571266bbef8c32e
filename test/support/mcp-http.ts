import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Serves a function from a `Request` to a `Response` on loopback, and gives its origin. */
export async function serve(handle) {
  const server = createServer(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const answer = await handle(new Request(new URL(url, origin), { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    Readable.from(answer.body ?? []).pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  return origin;
}

/** Runs `brood login` to its end. `browse` gets the address that it prints, and the running program. */
export async function logIn(world, server, browse = (address) => fetch(address)) {
  const login = world.start("login", server, { input: null });
  const printed = await login.printed(/^(http\S+)\n/).catch(() => undefined);
  if (printed) await browse(printed[1], login);
  return login.exited;
}

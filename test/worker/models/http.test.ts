import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { brotliCompressSync, createGzip, gzipSync } from "node:zlib";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { proxyFor } from "../../../system/proxy.ts";
import { API_NAMES } from "../../support/model.ts";
import { needs } from "../../support/needs.ts";
import { asker, HELLO, scripted, serve } from "./asking.ts";

const hello = { reply: { parts: [{ text: "Hello" }] } };
const sayHello = (response) => response.end(HELLO);
const nextTurn = () => new Promise(setImmediate);

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => void vi.unstubAllEnvs());

test.each(API_NAMES)("%s: a refused connection is unreachable, and names the address", async (api) => {
  const { ask, url, close } = await serve(sayHello, { api });
  close();
  expect((await ask()).failure).toEqual({ cause: "network", unreachable: true, message: expect.stringContaining(url) });
});

test.each(API_NAMES)("%s: requests side by side keep their own clocks", async (api) => {
  const [quick, silent] = [await scripted(api, "Hello"), await serve(() => {}, { api })];
  const outcomes = await Promise.all([silent.ask({ silenceMs: 1 }), quick.ask()]);
  expect(outcomes).toMatchObject([{ failure: { cause: "stall" } }, hello]);
});

test("a connection is used again, and replaced when the server drops it", async () => {
  const { ask, requests } = await serve((response, nth) => (nth === 2 ? response.destroy() : sayHello(response)));
  for (let count = 0; count < 3; count++) {
    expect(await ask()).toMatchObject(hello);
    await nextTurn();
  }
  expect(requests.map(({ socket }) => socket === requests[0].socket)).toEqual([true, true, true, false]);
});

test("a stall on a used connection is not sent again", async () => {
  const { ask, requests } = await serve((response, nth) => nth !== 1 && sayHello(response));
  await ask();
  await nextTurn();
  expect((await ask({ silenceMs: 200 })).failure.cause).toBe("stall");
  await ask();
  expect(requests).toHaveLength(3);
});

test("a new connection that is dropped is a failure", async () => {
  const { ask, requests } = await serve((response) => response.destroy());
  expect((await ask()).failure).toEqual({ cause: "network", message: expect.stringContaining("broke") });
  expect(requests).toHaveLength(1);
});

test("a redirect is followed with the body, and with the key only on the same server", async () => {
  const other = await serve(sayHello);
  const first = await serve((response, nth) => response.writeHead(307, { location: nth ? other.url : "/moved" }).end());
  expect(await first.ask({ model: { apiKey: "secret" } })).toMatchObject(hello);
  expect(first.requests[1]).toMatchObject({ url: "/moved", headers: { authorization: "Bearer secret" } });
  expect(other.requests[0].body).toEqual(first.requests[0].body);
  expect(other.requests[0].headers).not.toHaveProperty("authorization");
});

test("a circle of redirects ends", async () => {
  const { ask } = await serve((response) => response.writeHead(308, { location: "/" }).end());
  expect((await ask()).failure).toMatchObject({ cause: "bad_request", message: expect.stringContaining("308") });
});

test.each([
  ["gzip", gzipSync],
  ["br", brotliCompressSync],
])("reads a stream and an error in %s", async (encoding, compress) => {
  const { ask } = await serve((response, nth) =>
    response.writeHead(nth ? 400 : 200, { "content-encoding": encoding }).end(compress(nth ? "No luck" : HELLO)),
  );
  expect(await ask()).toMatchObject(hello);
  expect((await ask()).failure.message).toBe("400 No luck");
});

test("a compressed stream is read as it arrives, and hung up on when it does not end", async () => {
  const { ask, requests } = await serve((response) => {
    const gzip = createGzip();
    gzip.pipe(response.writeHead(200, { "content-encoding": "gzip" }));
    gzip.write(HELLO, () => gzip.flush());
  });
  expect(await ask()).toMatchObject(hello);
  await requests[0].closed;
});

test("HTTP_PROXY carries a plain request", async () => {
  const proxy = await serve(sayHello);
  vi.stubEnv("HTTP_PROXY", proxy.url);
  expect(await asker("openai-chat", "http://models.test/v1")()).toMatchObject(hello);
  expect(proxy.requests[0].url).toBe("http://models.test/v1/chat/completions");
});

test("no proxy is used for this machine, or for a host in NO_PROXY", () => {
  vi.stubEnv("HTTP_PROXY", "http://proxy.test").stubEnv("NO_PROXY", ".inside.test");
  const hosts = ["localhost:11434", "127.0.0.1", "[::1]", "a.inside.test", "outside.test"];
  expect(hosts.map((host) => proxyFor(new URL(`http://${host}`)))).toEqual(["", "", "", "", "http://proxy.test"]);
});

test("a request to a host in NO_PROXY goes straight there", async () => {
  const [proxy, server] = [await serve(sayHello), await serve(sayHello)];
  // This is loopback under a name that is not exempt by itself.
  const ask = asker("openai-chat", `http://[::ffff:127.0.0.1]:${server.port}`);
  vi.stubEnv("HTTP_PROXY", proxy.url);
  await ask();
  vi.stubEnv("NO_PROXY", "other.test,[::ffff:7f00:1]");
  expect(await ask()).toMatchObject(hello);
  expect([proxy.requests.length, server.requests.length]).toEqual([1, 1]);
});

test.each([
  ["http", 407, "final"],
  ["https", 407, "final"],
  ["https", 403, "final"],
  ["https", 502, undefined],
])("over %s, a proxy's %i is named as the proxy's, without its password", async (scheme, status, detail) => {
  const proxy = await serve((response) => response.writeHead(status).end("Invalid API key"));
  proxy.server.on("connect", (_, socket) => socket.end(`HTTP/1.1 ${status} No\r\n\r\n`));
  vi.stubEnv("ALL_PROXY", proxy.url.replace("//", "//ann:hunter2@"));
  const { failure } = await asker("openai-chat", `${scheme}://models.test`)();
  expect(failure).toMatchObject({ cause: "network", detail });
  expect(failure.message).toContain(`The proxy ${proxy.url} refused a request to ${scheme}://models.test: ${status}`);
});

test("a proxy that is down, or whose error may be the server's, is named", async () => {
  const proxy = await serve((response) => response.writeHead(403).end("Blocked"));
  vi.stubEnv("HTTP_PROXY", proxy.url);
  const ask = asker("openai-chat", "http://models.test");
  expect((await ask()).failure.message).toBe(`403 Blocked (from http://models.test through the proxy ${proxy.url})`);
  proxy.close();
  expect((await ask()).failure).toMatchObject({
    unreachable: true,
    message: expect.stringContaining(`proxy ${proxy.url}`),
  });
});

test("a proxy that never opens its tunnel is a stall", async () => {
  const proxy = await serve(sayHello);
  proxy.server.on("connect", (_, socket) => socket.unref());
  vi.stubEnv("HTTPS_PROXY", proxy.url);
  expect((await asker("openai-chat", "https://models.test")({ silenceMs: 300 })).failure.cause).toBe("stall");
});

needs("openssl")("HTTPS works, directly and through HTTPS_PROXY, once the certificate is trusted", async () => {
  const pem = selfSigned();
  const { port } = await serve(sayHello, { server: createServer({ key: pem, cert: pem }) });
  const direct = asker("openai-chat", `https://127.0.0.1:${port}`);
  expect((await direct()).failure).toMatchObject({
    unreachable: true,
    message: expect.stringContaining("certificate"),
  });

  const trusted = getCACertificates();
  onTestFinished(() => setDefaultCACertificates(trusted));
  setDefaultCACertificates([pem.slice(pem.indexOf("-----BEGIN CERTIFICATE"))]);
  expect(await direct()).toMatchObject(hello);

  const proxy = await serve(sayHello);
  const tunnels = [];
  proxy.server.on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => socket.destroy())).pipe(socket);
  });
  vi.stubEnv("HTTPS_PROXY", proxy.url);
  for (let count = 0; count < 2; count++) {
    expect(await asker("openai-chat", "https://models.test")()).toMatchObject(hello);
    await nextTurn();
  }
  expect(tunnels).toEqual(["models.test:443"]);
});

/** A key and its certificate, in one text. */
function selfSigned() {
  const folder = mkdtempSync(join(tmpdir(), "brood-tls-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout key -out cert -subj /CN=test";
  const names = "subjectAltName=DNS:models.test,IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-addext", names], { cwd: folder, stdio: "ignore" });
  return ["key", "cert"].map((name) => readFileSync(join(folder, name), "utf8")).join("");
}

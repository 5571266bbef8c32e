import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Metadata, Server, ServerCredentials, status } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { needs } from "../support/needs.ts";
import { freePort } from "../support/ports.ts";
import { createStory } from "../support/story.ts";
import { exportLive, exportStored, longRun, shortRun } from "./export.ts";

const PROTOBUF = { OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf" };
const CONTENT = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };

/** A short protobuf message, from its fields by number. */
const message = (fields) =>
  Buffer.concat(
    Object.entries(fields).map(([number, value]) =>
      typeof value === "number"
        ? Buffer.from([number << 3, value])
        : Buffer.from([(number << 3) | 2, value.length, ...Buffer.from(value)]),
    ),
  );

test.each([
  [{ status: 202 }, {}],
  [{ status: 204, body: "" }, {}],
  [{ body: "OK" }, {}],
  [{ body: "null" }, {}],
  [{ body: { partialSuccess: {} } }, {}],
  [{ body: { partialSuccess: null } }, {}],
  [{ body: { partialSuccess: { rejectedSpans: "0", errorMessage: "" } } }, {}],
  [{ body: "" }, PROTOBUF],
  [{ body: {} }, PROTOBUF],
  [{ body: "\n<html>Thanks</html>" }, PROTOBUF],
  [{ body: message({ 1: "" }) }, PROTOBUF],
])("%j is a success, with %j", async (answer, env) => {
  const collector = await startCollector(() => answer);
  expect(await exportLive(shortRun().view, 0, { ...collector.env, ...env })).toBeUndefined();
  expect(await exportStored(shortRun().view, { ...collector.env, ...env })).toMatchObject({ spans: 5 });
  expect(collector.requests).toHaveLength(2);
});

test("a success with a warning passes the warning on, and is no loss", async () => {
  const { env } = await startCollector(() => ({ body: { partialSuccess: { errorMessage: "old key" } } }));
  const said = ['The collector accepted spans with a warning: "old key".'];
  expect([await exportLive(shortRun().view, 0, env)]).toEqual(said);
  const warnings = [];
  await exportStored(shortRun().view, env, (warning) => warnings.push(warning));
  expect(warnings).toEqual(said);
});

test.each([
  [{ body: { partialSuccess: { rejectedSpans: "2", errorMessage: "too old" } } }, {}, /2 spans did not .*too old/],
  [{ body: message({ 1: message({ 1: 2, 2: "too old" }) }) }, PROTOBUF, /2 spans did not .*too old/],
  [{ status: 400, body: message({ 2: "bad id" }) }, PROTOBUF, /5 spans did not .*400.*bad id/],
  [{ status: 401, body: { message: "no key" } }, {}, /5 spans did not .*401.*no key/],
  [{ status: 500, headers: { "retry-after": "1" } }, {}, /5 spans did not .*500/],
])("%j is reported, and not sent again", async (answer, variables, words) => {
  const collector = await startCollector(() => answer);
  const env = { ...collector.env, ...variables };
  const warning = await exportLive(shortRun().view, 0, env);
  expect(warning).toMatch(words);
  expect(warning).toContain("`brood trace r1`");
  await expect(exportStored(shortRun().view, env)).rejects.toThrow(/Run r1 was/);
  expect(collector.requests).toHaveLength(2);
});

test.each([{ status: 429 }, { status: 502 }, { status: 503 }, { status: 504 }, "reset", "hang"])(
  "what met %j is sent again",
  async (answer) => {
    const [story, collector] = [shortRun(), await startCollector((number) => number === 1 && answer)];
    const env = { ...collector.env, ...(answer === "hang" && { OTEL_EXPORTER_OTLP_TIMEOUT: "500" }) };
    expect(await exportLive(story.view, 0, env)).toBeUndefined();
    expectTraceOf(story.events, collector.spans);
  },
);

test("a wait that the collector asks for is kept, and one past the run's end is not begun", async () => {
  const busy = (wait) => startCollector((number) => number === 1 && { status: 429, headers: { "retry-after": wait } });
  const [soon, late] = [await busy("1"), await busy(new Date(Date.now() + 600_000).toUTCString())];
  expect(await exportStored(shortRun().view, soon.env)).toMatchObject({ spans: 5 });
  expect(soon.requests[1].at - soon.requests[0].at).toBeGreaterThan(990);
  expect(await exportLive(shortRun().view, 0, late.env)).toMatch(/5 spans may not have arrived.*429/);
  expect(late.requests).toHaveLength(1);
});

test("a request that is too large is split, and a span that is too large by itself is cut", async () => {
  const story = createStory().tell((story) => {
    for (let count = 0; count < 60; count++) story.call("1", "read", {})({ result: "x".repeat(count ? 500 : 30_000) });
  });
  const collector = await startCollector((_, { bytes }) => bytes > 10_000 && { status: 413 });
  const warning = await exportLive(story.view, 0, { ...collector.env, ...CONTENT });
  expect(warning).toBe("Long texts were cut in 1 span, to fit the collector's limit.");
  expectTraceOf(story.events, collector.spans);
  expect(new Set(collector.requests.map(({ body }) => body)).size).toBe(collector.requests.length);
});

test("a redirect is followed on the collector's own server, and to no other", async () => {
  const to = (location) => (number) => number === 1 && { status: 307, headers: { location } };
  const moved = await startCollector(to("/new"));
  const [away, story] = [await startCollector(to(`${moved.url}/stolen`)), shortRun()];
  expect(await exportLive(story.view, 0, moved.env)).toBeUndefined();
  expect(await exportLive(story.view, 0, away.env)).toContain("307");
  expect(moved.requests.map(({ path }) => path)).toEqual(["/v1/traces", "/new"]);
});

test("a collector that is down holds up no other, and a body is compressed on request", async () => {
  const [story, up, port] = [longRun(20), await startCollector(), await freePort()];
  const env = {
    ...up.env,
    OTEL_TRACES_EXPORTER: "zipkin, OTLP",
    OTEL_EXPORTER_ZIPKIN_ENDPOINT: `http://127.0.0.1:${port}`,
    OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
    OTEL_EXPORTER_OTLP_HEADERS: "team=%E8%AA%9E",
  };
  expect(await exportLive(story.view, 0, env, { graceMs: 1000 })).toMatch(/22 spans may not .*ECONNREFUSED/);
  expectTraceOf(story.events, up.spans);
  const [{ bytes, body, headers }] = up.requests;
  expect([bytes < body.length, Buffer.from(headers.team, "latin1").toString()]).toEqual([true, "語"]);
});

/** It has gRPC's own limit on a request's size. `answer` may give an error, or the bytes of a response. */
async function startGrpc(answer = (_number) => undefined, credentials = ServerCredentials.createInsecure()) {
  const [server, calls, same] = [new Server(), [], (bytes) => bytes];
  const path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  const handle = ({ request, metadata }, done) => {
    const spans = request.toString("latin1").split("brood.run.id").length - 1;
    const given = answer(calls.push({ spans, team: metadata.get("team"), at: performance.now() }));
    if (given?.code) done(given);
    else done(null, given || Buffer.alloc(0));
  };
  server.register(path, handle, same, same, "unary");
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", credentials);
  onTestFinished(() => server.forceShutdown());
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" };
  return { env, calls, port };
}

test("gRPC takes a run with large content, with its headers", async () => {
  const story = createStory().tell((story) => {
    for (let count = 0; count < 25; count++) story.reply("1", "語".repeat(60_000));
  });
  const { env, calls } = await startGrpc();
  const more = { ...CONTENT, OTEL_EXPORTER_OTLP_HEADERS: "Team=a", OTEL_EXPORTER_OTLP_COMPRESSION: "gzip" };
  expect(await exportLive(story.view, 0, { ...env, ...more })).toBeUndefined();
  expect([calls.reduce((sum, { spans }) => sum + spans, 0), calls[0].team]).toEqual([27, ["a"]]);
});

const retryInfo = new Metadata();
const detail = message({ 1: "type.googleapis.com/google.rpc.RetryInfo", 2: message({ 1: message({ 1: 1 }) }) });
retryInfo.set("grpc-status-details-bin", message({ 1: 8, 3: detail }));

test.each([
  ["is unavailable", { code: status.UNAVAILABLE }, [5, 5], undefined],
  ["names a wait", { code: status.RESOURCE_EXHAUSTED, metadata: retryInfo }, [5, 5], undefined],
  ["wants less", { code: status.RESOURCE_EXHAUSTED, details: "message larger than max" }, [5, 3, 2], undefined],
  ["is out of quota", { code: status.RESOURCE_EXHAUSTED }, [5], "5 spans did not arrive"],
  ["refuses the key", { code: status.UNAUTHENTICATED }, [5], "UNAUTHENTICATED"],
  ["rejects one", message({ 1: message({ 1: 1 }) }), [5], "1 span did not arrive"],
])("a gRPC collector that %s gets what it should", async (_, first, requests, words) => {
  const { env, calls } = await startGrpc((number) => number === 1 && first);
  expect(await exportLive(shortRun().view, 0, env)).toEqual(words && expect.stringContaining(words));
  expect(calls.map(({ spans }) => spans)).toEqual(requests);
  if (first.metadata) expect(calls[1].at - calls[0].at).toBeGreaterThan(990);
});

needs("openssl").for(["http/json", "grpc"])("%s goes over TLS, with a certificate at each end", async (protocol) => {
  const folder = mkdtempSync(join(tmpdir(), "tls-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const paths = ["cert.pem", "key.pem"].map((name) => join(folder, name));
  const kind = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost".split(" ");
  execFileSync("openssl", [...kind, "-out", paths[0], "-keyout", paths[1]], { stdio: "ignore" });
  const [cert, key] = paths.map((path) => readFileSync(path));
  const https = createServer({ cert, key, ca: cert, requestCert: true }, (request, response) =>
    request.resume().on("end", () => response.end()),
  );
  await once(https.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => https.close().closeAllConnections());
  const grpc = await startGrpc(
    undefined,
    ServerCredentials.createSsl(cert, [{ cert_chain: cert, private_key: key }], true),
  );
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `https://localhost:${protocol === "grpc" ? grpc.port : https.address().port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: paths[0],
    OTEL_EXPORTER_OTLP_CLIENT_KEY: paths[1],
  };
  expect(await exportLive(shortRun().view, 0, env, { graceMs: 1000 })).toMatch(/self.signed/);
  expect(await exportLive(shortRun().view, 0, { ...env, OTEL_EXPORTER_OTLP_CERTIFICATE: paths[0] })).toBeUndefined();
});

test.each([
  ["x-api-key=hcaik_9f8e7d6c5b4a", (headers) => `invalid key ${headers["x-api-key"]}`],
  ["authorization=Bearer%20hcaik_9f8e7d6c5b4a", (headers) => `no token ${headers.authorization.slice(7)}`],
  [`authorization=Basic%20${btoa("me:hcaik_9f8e7d")}`, (headers) => atob(headers.authorization.slice(6))],
  [`x-api-key=hcaik_${"9f".repeat(300)}`, (headers) => headers["x-api-key"]],
])("a key that the collector quotes is blanked (%#)", async (OTEL_EXPORTER_OTLP_HEADERS, quote) => {
  const collector = await startCollector((number, { headers }) =>
    number <= 2
      ? { status: 401, body: { message: quote(headers) } }
      : { body: { partialSuccess: { errorMessage: quote(headers) } } },
  );
  const env = { ...collector.env, OTEL_EXPORTER_OTLP_HEADERS };
  const said = [
    await exportLive(shortRun().view, 0, env),
    await exportStored(shortRun().view, env).catch(String),
    await exportLive(shortRun().view, 0, env),
  ];
  expect(said).toEqual(Array(3).fill(expect.stringContaining("[key]")));
  expect(said.join()).not.toContain("hcaik");
});

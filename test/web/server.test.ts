import { execFileSync } from "node:child_process";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { bash } from "../support/calls.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";
import { detach, serve } from "./visit.ts";

function ask(url, path, headers = {}, body = undefined) {
  return new Promise((resolve, reject) => {
    request(new URL(path, url), { method: body ? "POST" : "GET", headers }, async (response) =>
      resolve({ status: response.statusCode, headers: response.headers, body: await text(response) }),
    )
      .on("error", reject)
      .end(body);
  });
}

async function signIn(url) {
  const { headers, body } = await ask(url, url.href);
  return { cookie: headers["set-cookie"][0].split(";")[0], "brood-key": /"brood-key" content="(.*?)"/.exec(body)[1] };
}

test("it answers only under its own address, and only to who has had the token", async () => {
  const world = await createWorld(["done"]);
  await world.run("private words");
  const { url } = await serve(world);
  expect(url.hostname).toBe("127.0.0.1");
  const both = await signIn(url);
  const { cookie, ...key } = both;
  const statusOf = async (...args) => (await ask(url, ...args)).status;
  const pause = JSON.stringify({ kind: "command", command: { action: "pause" } });

  for (const path of ["/", "/page.js", "/runs/last", "/api/runs", "/?token=", `/${url.search}x`])
    expect(await statusOf(path), path).toBe(401);
  for (const half of [{ cookie }, key]) {
    expect(await statusOf("/api/runs", half)).toBe(401);
    expect(await statusOf("/api/runs/last", half, pause)).toBe(401);
  }
  for (const host of ["other.example", `127.0.0.1.other.example:${url.port}`, "localhost.other.example"])
    expect(await statusOf(url.href, { host }), host).toBe(403);
  for (const origin of ["null", "http://other.example", "http://127.0.0.1:1", `https://${url.host}`])
    expect(await statusOf("/api/runs/last", { ...both, origin }, pause), origin).toBe(403);

  // As through a tunnel, whose port is another.
  const reloaded = await ask(url, "/runs/last", { cookie, host: "localhost:9000" });
  expect(reloaded.status).toBe(200);
  expect(reloaded.body).not.toContain(key["brood-key"]);
  expect(reloaded.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(await ask(url, "/api/runs/last", { ...both, origin: url.origin }, pause)).toMatchObject({
    status: 400,
    body: expect.stringContaining("has already ended"),
  });
});

test("what is no action of the page's is refused, and changes nothing", async () => {
  const world = await createWorld(["done"]);
  const { events } = await world.run("task");
  const { url } = await serve(world);
  const headers = await signIn(url);
  const post = (body, run = "last") => ask(url, `/api/runs/${run}`, headers, body);
  const landed = { action: "landed", agent: "1", branch: "b", commit: "c", landed: "d", closed: 0 };
  for (const body of [
    "{",
    JSON.stringify({ kind: "resume", message: "again", flags: { verify: "touch ran" } }),
    JSON.stringify({ kind: "resume", message: "again", flags: { maxCost: -1 } }),
    JSON.stringify({ kind: "command", command: landed }),
  ])
    expect((await post(body)).status, body).toBe(400);
  expect((await post('{"kind":"undo"}', "nothing")).body).toContain('There is no run "nothing"');
  expect(await world.journal()).toHaveLength(events.length);
});

test("its secrets are in no file, and in no environment of a run that it resumes", async () => {
  const world = await createWorld({ first: ["done"], again: [bash("env > seen; ps axww >> seen"), "done"] });
  await world.run("first");
  const { url } = await serve(world);
  const headers = await signIn(url);
  const resumed = await ask(
    url,
    "/api/runs/last",
    headers,
    JSON.stringify({ kind: "resume", message: "again", flags: {} }),
  );
  expect(resumed.body).toMatch(/is resumed/);
  await world.brood("wait");
  expect(world.read("seen")).toContain("BROOD_RUN=");
  const secrets = [url.searchParams.get("token"), headers.cookie.split("=")[1], headers["brood-key"]];
  const grep = () => execFileSync("grep", ["-rlF", ...secrets.flatMap((secret) => ["-e", secret]), world.folder]);
  expect(grep).toThrow(expect.objectContaining({ status: 1 }));
});

test("a page that an agent's command serves takes no answer", async () => {
  const world = await createWorld([call("ask", { question: "Which?" }), "done"]);
  const run = await detach(world, "task");
  const { url } = await serve(world, { env: { BROOD_RUN: run } });
  const command = { action: "answer", request: "1", text: "Mine" };
  const answered = await ask(url, `/api/runs/${run}`, await signIn(url), JSON.stringify({ kind: "command", command }));
  expect(answered).toMatchObject({ status: 400, body: expect.stringContaining("Only a person may answer") });
});

test("an address that cannot be served is named, and a signal stops the page", async () => {
  const world = await createWorld();
  const { server, url } = await serve(world);
  for (const [flags, cause] of [
    [["--port", url.port], /EADDRINUSE.*another --port/],
    [["--port", "70000"], /0 to 65535/],
    [["--host", ""], /--host is empty/],
  ])
    expect(await world.brood("web", ...flags)).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(cause),
    });
  server.kill("SIGINT");
  expect((await server.exited).status).toBe(130);
});

import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { workbench } from "./workbench.ts";

// No name is really resolved: one leads to this machine, and no other is known.
vi.mock("node:dns/promises", () => ({
  async lookup(host) {
    if (host === "here.localhost") return [{ address: "127.0.0.1", family: 4 }];
    throw Object.assign(new Error("unknown"), { code: "ENOTFOUND" });
  },
}));

/** A server on loopback, and `fetch` for its paths. */
async function site(answer) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    answer(response, request.url);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.stubEnv("no_proxy", "*");
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  const { port } = server.address();
  const origin = `http://127.0.0.1:${port}`;
  const { run } = workbench();
  const fetch = (path = "/", { offset, ...call } = {}) =>
    run(
      "fetch",
      { url: new URL(path, origin).href, ...(offset && { offset }) },
      { rules: [], admit: async (args) => args, ...call },
    );
  return { origin, port, asked, fetch };
}

const serving = (type, body, headers = {}) =>
  site((response) => response.writeHead(200, { ...(type && { "content-type": type }), ...headers }).end(body));

test("a page comes as Markdown, with whole links and without scripts, image data or a secret", async () => {
  const html = `<html><head><base href="/docs/"><style>a{}</style><script>noise()</script></head><body><h1>Guide</h1>
    <p>See <a href="v2?a=1&amp;b=2">two</a> <img alt="chart" src="data:image/png;base64,AAAA"> made_up_secret</p>
    <pre>if a &lt; b_c:\n    go()</pre><table><tr><th>k<th>v<tr><td>1<td>2</table>`;
  const { fetch, origin } = await serving("text/html", gzipSync(html), { "content-encoding": "gzip" });
  const { text } = await fetch("/a/b", { secrets: { TOKEN: "made_up_secret" } });
  for (const part of [
    "# Guide",
    `[two](${origin}/docs/v2?a=1&b=2)`,
    "if a < b_c:\n    go()",
    "| 1 | 2 |",
    "[key]<TOKEN>",
  ])
    expect(text).toContain(part);
  expect(text).not.toMatch(/noise|AAAA|a\{\}|made/);
});

test.each([
  ["text/html; charset=ISO-8859-1", Buffer.from("<p>Caf\xe9 \x80</p>", "latin1"), "Café €"],
  ["text/html", Buffer.from('<meta charset="shift_jis"><p>\x93\xfa\x96\x7b</p>', "latin1"), "日本"],
  ["text/html; charset=nonsense", "<p>Café</p>", "Café"],
  ["text/html", Buffer.from("<p>Caf\xe9</p>", "latin1"), "Café"],
  ["text/plain; charset=iso-8859-1", Buffer.from("\uFEFFCafé", "utf16le"), "Café"],
  ["text/plain", '<meta charset="koi8-r"> Café', '<meta charset="koi8-r"> Café'],
  ["application/json", '{"a_b":"<b>é</b>"}', '{"a_b":"<b>é</b>"}'],
  ["application/octet-stream", "plain words", "plain words"],
  [undefined, "<!DOCTYPE html><h2>Café</h2>", "## Café"],
  ["text/html", "<script>draw()</script>", "[The page has no text. No script of it is run.]"],
])("%s is read as it is meant", async (type, body, expected) => {
  expect(await (await serving(type, body)).fetch()).toEqual({ text: expected });
});

test.each([
  ["application/pdf", "%PDF-1.7"],
  ["application/octet-stream", "ELF\0\0"],
])("%s is refused by name", async (type, body) => {
  await expect((await serving(type, body)).fetch()).rejects.toThrow(`is ${type}, and not text`);
});

test.each([
  ["short lines", "é😀 line\n".repeat(7000)],
  ["one line", "😀".repeat(40_000)],
])("the parts of %s add up to the page", async (_, body) => {
  const { fetch } = await serving("text/plain", body);
  let whole = "";
  for (let offset = 0; offset !== undefined; ) {
    const { text } = await fetch("/", { offset });
    const next = /\[Characters .* offset=(\d+)\.\]$/.exec(text)?.[1];
    whole += next ? text.slice(0, next - offset) : text;
    offset = next && Number(next);
  }
  expect(whole).toBe(body);
  await expect(fetch("/", { offset: body.length })).rejects.toThrow("past the end");
});

test("a page is cut at the limit, also one that is small until it is unpacked", async () => {
  const { fetch } = await serving("text/plain", gzipSync("€".repeat(3_000_000)), { "content-encoding": "gzip" });
  const { text } = await fetch("/", { offset: Math.floor((5 * 1024 * 1024) / 3) - 2 });
  expect(text).toBe("€€\n[Only the page's first 5 MB were fetched.]");
});

test("a failure says what happened", async () => {
  const stalled = new AbortController();
  const { fetch } = await site((response, path) => {
    if (path === "/gone") response.writeHead(404, { "content-type": "text/html" }).end("<p>No such page</p>");
    if (path === "/half") response.writeHead(200, { "content-length": 99 }).write("a", () => response.destroy());
    if (path === "/stalls") response.write("a", () => stalled.abort(new Error("Too late")));
    if (path === "/loop") response.writeHead(302, { location: "/loop" }).end();
    if (path === "/file") response.writeHead(302, { location: "file:///etc/hosts" }).end();
  });
  expect(await fetch("/gone")).toEqual({ text: expect.stringMatching(/404 Not Found.\nNo such page$/), isError: true });
  await expect(fetch("/half")).rejects.toThrow("broke off");
  await expect(fetch("/stalls", { signal: stalled.signal })).rejects.toThrow("Too late");
  await expect(fetch("/loop")).rejects.toThrow("over 10 redirects");
  await expect(fetch("/file")).rejects.toThrow("starts with http");
  await expect(fetch("http://nowhere.test/")).rejects.toThrow("nowhere.test was not found");
});

test("each redirect is judged before it is followed, and goes to the address that was judged", async () => {
  const { fetch, port, asked } = await site((response, path) =>
    path === "/"
      ? response.writeHead(303, { location: `http://here.localhost:${port}/new` }).end()
      : response.end("here"),
  );
  const admit = () => Promise.reject(new Error("A rule denies it"));
  await expect(fetch("/", { admit })).rejects.toThrow(/redirects to http:\/\/here.localhost.*A rule denies it/);
  await expect(fetch("/", { hosts: ["127.0.0.1"] })).rejects.toThrow("The sandbox does not allow here.localhost");
  const rules = [{ deny: [], ask: ["fetch(domain:127.0.0.1)"], allow: [] }];
  await expect(fetch("/", { rules, approve: async () => false })).rejects.toThrow("was denied");
  expect(asked).toEqual(["/", "/", "/"]);
  const { text } = await fetch("/", { rules, approve: async () => true });
  expect(text).toBe(`here\n[Redirected to http://here.localhost:${port}/new.]`);
});

test("a proxy gets a name that only it knows", async () => {
  const { fetch, origin, asked } = await serving("text/plain", "by proxy");
  for (const name of ["no_proxy", "NO_PROXY", "npm_config_no_proxy"]) vi.stubEnv(name, "");
  for (const name of ["http_proxy", "npm_config_http_proxy"]) vi.stubEnv(name, origin);
  expect([(await fetch("http://far.test/a")).text, asked]).toEqual(["by proxy", ["http://far.test/a"]]);
});

test("highlighted code keeps its lines", async () => {
  const lines = '<div class="line"><span>a</span></div><div></div><div>  b<br></div>\n<div>c</div>';
  const { fetch } = await serving("text/html", `<pre><code>${lines}</code></pre><div>d</div>`);
  expect((await fetch()).text).toMatch(/^```\na\n\n {2}b\nc\n+```\n+d/);
});

test("the start of a comment in a script hides nothing after it", async () => {
  const { fetch } = await serving("text/html", '<!-- <script> --><p>a</p><script>x = "<!--"</script><p>b</p>');
  expect((await fetch()).text).toMatch(/^a\s+b\s*$/);
});

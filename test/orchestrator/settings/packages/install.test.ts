import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import { create } from "tar";
import { expect, onTestFinished, test } from "vitest";
import {
  addPackage,
  fetchProjectsPackages,
  removePackage,
} from "../../../../orchestrator/settings/packages/install/install.ts";
import { createWorld } from "../../../support/world.ts";
import { machine, PROJECT, USER } from "../machine.ts";
import { ALL_OF_PLUGIN, agent, below, EXTENSION, namesIn, PLUGIN, skill } from "./kits.ts";

function user(files) {
  const result = machine(files, { PATH: process.env.PATH });
  const request = { cwd: result.project, env: result.env };
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], {
      cwd: result.path("~/kit"),
      env: result.env,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  return {
    ...result,
    request,
    git,
    url: `file://${result.path("~/kit")}`,
    add: (source, signal) => addPackage(source, { ...request, signal }),
    copies: () => readdirSync(result.path("~/.local/share/brood/packages/copies")),
    prompt: async () => (await result.load()).agents.get("kit:critic")?.prompt,
    commit() {
      for (const args of [["init"], ["add", "--all"], ["commit", "--message=More"]]) git(...args);
      return git("rev-parse", "--short", "HEAD");
    },
  };
}

async function listening(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("add prints what a package brings, runs and loses, and remove takes it out", async () => {
  const files = { ...PLUGIN, "commands/state.md": "Now: !`git status`", "output-styles/a.md": "" };
  const written = Object.entries(below("../kit", files)).map(([name, content]) => [
    name,
    typeof content === "string" ? content : JSON.stringify(content),
  ]);
  const world = await createWorld({}, { files: Object.fromEntries(written) });
  const refused = await world.brood("add", "../kit", { env: { BROOD_RUN: "r" } });
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining("Only a person")]);
  const { stdout } = await world.brood("add", "../kit");
  for (const said of ["kit:critic", "at PreToolUse: bash", "db.js", "git status", "output-styles: all of it"])
    expect(stdout).toContain(said);
  expect((await world.brood("remove", "kit")).stdout).toBe("Removed kit.\n");
});

test("a folder is copied, adding it again updates it, and a failure changes nothing", async () => {
  const settings = "# mine\nlimits: { depth: 1 }\n";
  const { add, load, write, path, prompt, copies, request } = user({ [USER]: settings, ...below("~/kit", PLUGIN) });
  const first = await add("~/kit");
  write("~/kit/agents/critic.md", agent("Second."));
  expect([namesIn(await load()), await prompt()]).toEqual([ALL_OF_PLUGIN, "Criticise."]);
  expect((await add("~/kit")).isUpdate).toBe(true);
  // A run that is at work still has its scripts.
  expect([await prompt(), existsSync(first.root)]).toEqual(["Second.", true]);

  write("~/kit/hooks/hooks.json", { hooks: { PreToolUse: "guard.sh" } });
  await expect(add("~/kit")).rejects.toThrow(/not installed\. hooks\/hooks\.json: hooks\.PreToolUse/);
  write("~/other/.claude-plugin/plugin.json", { name: "kit" });
  await expect(add("~/other")).rejects.toThrow("brood remove kit");
  expect([await prompt(), copies().length, readFileSync(path(USER), "utf8")]).toEqual(["Second.", 2, settings]);

  await expect(removePackage("kid", request)).rejects.toThrow('Did you mean "kit"?');
  await removePackage("Kit", request);
  expect(namesIn(await load())).toEqual([]);
});

test.each([
  ["is a link that leads out", ({ path }) => symlinkSync(path("~/private.md"), path("~/kit/notes.md"))],
  ["is a link that leads out", ({ path }) => symlinkSync(path("~/kit/db.js"), path("~/kit/absolute.js"))],
  ["leads out of the package", ({ write }) => write("~/kit/.claude-plugin/plugin.json", { agents: "../private.md" })],
  ["over the limit", ({ path }) => truncateSync(path("~/kit/db.js"), 600 * 2 ** 20)],
  ["not come from a registry", ({ write }) => write("~/kit/package.json", { dependencies: { a: "file:../a" } })],
  ["not come from a registry", ({ write }) => write("~/kit/package.json", { dependencies: { a: "acme/a" } })],
  ["is not a folder", ({ path, write }) => [rmSync(path("~/kit"), { recursive: true }), write("~/kit", "")]],
  [
    "nothing that Brood can use",
    ({ path, write }) => [rmSync(path("~/kit"), { recursive: true }), write("~/kit/a", "")],
  ],
])("add refuses with %j", async (message, spoil) => {
  const me = user({ "~/private.md": agent("Private."), ...below("~/kit", PLUGIN) });
  spoil(me);
  await expect(me.add("~/kit")).rejects.toThrow(message);
  expect(me.copies()).toEqual([]);
});

test("a package of prompts alone goes without a dependency that npm would have to build", async () => {
  const { add } = user({
    "~/kit/agents/a.md": agent("A."),
    "~/kit/package.json": { dependencies: { a: "workspace:*" } },
  });
  const { findings } = await add("~/kit");
  expect(findings.dropped).toEqual([expect.objectContaining({ what: expect.stringContaining("dependency a:") })]);
});

test("git gives a tag, a short commit id or the newest", async () => {
  const { add, commit, git, write, url, prompt } = user(below("~/kit/deep/kit", PLUGIN));
  commit();
  git("tag", "v1");
  write("~/kit/deep/kit/agents/critic.md", agent("Second."));
  const second = commit();
  write("~/kit/deep/kit/agents/critic.md", agent("Third."));
  commit();
  for (const [ref, text] of Object.entries({ "#v1": "Criticise.", [`#${second}`]: "Second.", "": "Third." })) {
    await add(`${url}//deep/kit${ref}`);
    expect(await prompt()).toBe(text);
  }
  await expect(add(`${url}#absent`)).rejects.toThrow("absent");
});

test("a marketplace says how to add each of its plugins", async () => {
  const plugins = [
    { name: "kit", source: "./plugins/one" },
    { name: "docs", source: "./", skills: ["./skills/pdf"] },
    { name: "far", source: { source: "git-subdir", url: "acme/all", path: "far", ref: "v2" } },
  ];
  const { add, load, path } = user({
    "~/shop/.claude-plugin/marketplace.json": { name: "shop", plugins },
    ...below("~/shop/plugins/one", PLUGIN),
    ...below("~/shop/skills", { "pdf/SKILL.md": skill("Read."), "other/SKILL.md": skill("Other.") }),
  });
  const { message } = await add("~/shop").catch((error) => error);
  expect(message).toContain(`kit: brood add ${path("~/shop")}//kit`);
  expect(message).toContain("far: brood add 'https://github.com/acme/all//far#v2'");
  for (const name of ["kit", "docs"]) await add(`~/shop//${name}`);
  expect(namesIn(await load()).sort()).toEqual([...ALL_OF_PLUGIN, "docs:pdf"].sort());
});

test("a server that wants a login is not waited for, and a signal ends one that hangs", async () => {
  const { add, copies } = user();
  const locked = await listening((_, response) => response.writeHead(401, { "www-authenticate": "Basic" }).end());
  await expect(add(`${locked}/kit.git`)).rejects.toThrow("prompts disabled");
  const stop = new AbortController();
  const silent = await listening(() => stop.abort(new Error("Stopped.")));
  await expect(add(`${silent}/kit.git`, stop.signal)).rejects.toThrow("Stopped.");
  expect(copies()).toEqual([]);
});

test("trust fetches a project's package, for that project alone", async () => {
  const { commit, write, url, request, trust, load } = user(below("~/kit", PLUGIN));
  commit();
  write(PROJECT, { packages: [url] });
  expect([await fetchProjectsPackages(request), await fetchProjectsPackages(request)]).toEqual([[url], []]);
  expect(namesIn(await load())).toEqual([]);
  trust();
  expect(namesIn(await load())).toEqual(ALL_OF_PLUGIN);
  write(PROJECT, {});
  expect(namesIn(await load())).toEqual([]);
});

test("npm gives a package and its dependencies, and runs no script, not even of one from git", async () => {
  const { add, env, path, write, commit, url, load } = user();
  const scripts = Object.fromEntries(
    ["preinstall", "postinstall", "prepare", "prepack"].map((name) => [name, `touch ${path("ran")}`]),
  );
  const manifests = {
    tools: { dependencies: { helper: "^1.0.0" }, devDependencies: { absent: "1" }, pi: { extensions: ["main.ts"] } },
    helper: {},
    sly: { dependencies: { inner: "1" }, pi: { extensions: ["main.ts"] } },
    inner: { dependencies: { kit: `git+${url}` } },
  };
  write("~/kit/package.json", { name: "kit", version: "1.0.0", scripts });
  commit();
  const registry = await listening(async ({ url }, response) => {
    const [, name, isArchive] = /^\/(\w+)(\.tgz)?/.exec(url) ?? [];
    if (!manifests[name]) return response.writeHead(404).end("{}");
    const manifest = { name, version: "1.0.0", scripts, ...manifests[name] };
    const versions = { "1.0.0": { ...manifest, dist: { tarball: `${registry}/${name}.tgz` } } };
    if (!isArchive) return response.end(JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions }));
    write(`~/${name}/package/package.json`, manifest);
    write(`~/${name}/package/main.ts`, EXTENSION);
    await create({ file: path(`~/${name}.tgz`), gzip: true, cwd: path(`~/${name}`) }, ["package"]);
    response.end(readFileSync(path(`~/${name}.tgz`)));
  });
  env.npm_config_registry = registry;
  const { root } = await add("npm:tools");
  expect([existsSync(`${root}/node_modules/helper/main.ts`), namesIn(await load())]).toEqual([true, ["main.ts"]]);
  await expect(add("npm:sly")).rejects.toThrow(/not installed.*git/s);
  expect(existsSync(path("ran"))).toBe(false);
});

test("a link to another file of the source becomes a copy, and one that git ignores is left out", async () => {
  const { path, env, project, load } = machine(
    below("~/shop", {
      ".gitignore": ".venv/",
      ".env": "KEY=1",
      "shared/ship/SKILL.md": skill("Ship."),
      "kit/skills/own/SKILL.md": skill("Own."),
      "kit/.venv/pyvenv.cfg": "",
    }),
  );
  const add = () => addPackage(`${path("~/shop")}//kit`, { cwd: project, env });
  symlinkSync("../../shared/ship", path("~/shop/kit/skills/ship"));
  symlinkSync(process.execPath, path("~/shop/kit/.venv/python"));
  const { root, findings } = await add();
  expect(findings.dropped).toEqual([{ source: `${root}/.venv/python`, what: expect.stringContaining("git ignores") }]);
  expect(namesIn(await load())).toEqual(["kit:own", "kit:ship"]);
  symlinkSync("../.env", path("~/shop/kit/notes.md"));
  await expect(add()).rejects.toThrow("notes.md is a link that leads out");
});

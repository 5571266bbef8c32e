import { execFile, execSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { confine } from "../../worker/sandbox.ts";
import { needs } from "../support/needs.ts";

const test = needs("bwrap", "socat", "rg", "curl");
const GIT = "git -c user.name=test -c user.email=test@example.com";

/** A repository, a store with a secret in it, and a folder outside both. */
async function sandboxed({ setUp = "", network = [], inside = "project", frozen = [] } = {}) {
  const top = mkdtempSync(join(tmpdir(), "brood-box-"));
  const at = (path) => join(top, path);
  for (const folder of ["project", "outside", "store/run/output"]) mkdirSync(at(folder), { recursive: true });
  const files = "echo secret > ../store/trust; echo long > ../store/run/output/kept; echo one > a";
  execSync(`${files}; git init -q; git add a; ${GIT} commit -qm first; ${setUp}`, { cwd: at("project") });
  const cwd = at(inside);
  const box = await confine(
    { write: [cwd], network, hidden: [at("store")] },
    { cwd, runFolder: at("store/run"), outputFolder: at("store/run/output"), frozen: frozen.map(at) },
  );
  onTestFinished(async () => {
    await box.close();
    rmSync(top, { recursive: true });
  });
  async function run(command) {
    const [program, ...args] = await box.shell(command);
    return new Promise<{ status: unknown; output: string }>((resolve) => {
      execFile(program, args, { cwd }, (error, out, err) => resolve({ status: error?.code ?? 0, output: out + err }));
    });
  }
  return { at, box, run };
}

async function serve(address) {
  const server = createServer((_, response) => response.end("reached")).listen(address);
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address();
}

test("a command keeps its text, its output and its status", async () => {
  const { run } = await sandboxed();
  expect(await run(`echo 'it'\\''s' "!$#" é\nexit 7`)).toEqual({ status: 7, output: "it's !0 é\n" });
});

test("writes stay in the project, through links and dangling links too", async () => {
  const { at, box, run } = await sandboxed({ setUp: "ln -s ../outside link; ln -s ../outside/new dangling" });
  await run("touch inside ../outside/direct link/linked; echo > dangling");
  expect([existsSync(at("project/inside")), readdirSync(at("outside"))]).toEqual([true, []]);
  box.checkWrite(at("project/new/file"));
  for (const path of ["outside/a", "project-2/a", "project/link/new/a", "project/dangling", "store/run/output/a"]) {
    expect(() => box.checkWrite(at(path)), path).toThrow("does not allow writing");
  }
});

test("the store is hidden, but for the output folder", async () => {
  const { at, box, run } = await sandboxed({ setUp: "ln -s ../store/trust link" });
  expect((await run("cat ../store/trust link ../store/run/output/kept 2>/dev/null")).output).toBe("long\n");
  box.checkRead(at("store/run/output/kept"));
  for (const path of [at("store/trust"), at("project/link"), "/proc/self/environ"]) {
    expect(() => box.checkRead(path), path).toThrow("hides");
  }
});

test("commands and file tools share a temporary folder, which goes with the sandbox", async () => {
  const { box, run } = await sandboxed();
  const file = (await run("mktemp")).output.trim();
  box.checkWrite(file);
  expect(await run(`echo kept > ${file}`)).toEqual({ status: 0, output: "" });
  expect(readFileSync(file, "utf8")).toBe("kept\n");
  await box.close();
  expect(existsSync(file)).toBe(false);
});

test("what programs outside act on is read-only", async () => {
  const { at, box, run } = await sandboxed({
    setUp: `mkdir .brood githooks; touch .mcp.json tools.ts; git config core.hooksPath githooks; rm -r .git/hooks;
      git init -q vendor/lib`,
    frozen: ["project/tools.ts"],
  });
  const paths = [".brood/config.yaml", ".mcp.json", "tools.ts", ".git/config", ".git/hooks/pre-commit"];
  for (const path of [...paths, "githooks/pre-commit", "vendor/lib/.git/config"]) {
    expect((await run(`echo >> ${path}`)).output, path).toContain("Read-only");
    expect(() => box.checkWrite(at(`project/${path}`)), path).toThrow("read-only");
  }
  expect((await run("mv .git moved")).status).toBe(1);
  await run("echo ../elsewhere > .git/commondir");
  expect(existsSync(at("project/.git/commondir"))).toBe(false);
});

test("a read-only path may come and go between commands", async () => {
  const { at, run } = await sandboxed();
  mkdirSync(at("project/.git/worktrees"));
  expect((await run("touch .git/worktrees/a")).output).toContain("Read-only");
  rmSync(at("project/.git/worktrees"), { recursive: true });
  expect(await run("true")).toEqual({ status: 0, output: "" });
});

test("git works, and no placeholder appears in the project", async () => {
  const { at, run } = await sandboxed();
  const { output } = await run(`touch b; git add -A; git status --short; ${GIT} commit -qm second; LC_ALL=C ls -A`);
  expect(output).toBe("A  b\n.git\na\nb\n");
  expect(readdirSync(at("project"))).toEqual([".git", "a", "b"]);
});

test("in a worktree inside the store, git reads, and only the worktree is writable", async () => {
  const { at, box, run } = await sandboxed({ setUp: "git worktree add -q ../store/tree", inside: "store/tree" });
  expect((await run("echo two > a; git status --short; git log --format=%s")).output).toBe(" M a\nfirst\n");
  for (const path of [".git", at("project/a")]) expect((await run(`echo > ${path}`)).output).toContain("Read-only");
  box.checkWrite(at("store/tree/a"));
  expect(() => box.checkWrite(at("project/a"))).toThrow("does not allow writing");
});

test("the network is closed, Unix sockets too", async () => {
  const { at, run } = await sandboxed();
  const { port } = await serve({ host: "127.0.0.1", port: 0 });
  await serve({ path: at("outside/socket") });
  const COULD_NOT_CONNECT = 7;
  expect((await run(`curl -s http://127.0.0.1:${port}`)).status).toBe(COULD_NOT_CONNECT);
  expect((await run("curl -s --unix-socket ../outside/socket http://localhost")).status).toBe(COULD_NOT_CONNECT);
});

test("a named host is open, and no other", async () => {
  const [named, other] = [await serve({ host: "127.0.0.1", port: 0 }), await serve({ host: "127.0.0.1", port: 0 })];
  const { run } = await sandboxed({ network: [`127.0.0.1:${named.port}`] });
  expect((await run(`curl -sS http://127.0.0.1:${named.port}`)).output).toBe("reached");
  expect((await run(`curl -fsS http://127.0.0.1:${other.port}`)).output).toContain("403");
});

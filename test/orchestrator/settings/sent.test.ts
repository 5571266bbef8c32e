// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { packForClone } from "../../../orchestrator/settings/sent/pack-for-clone.ts";
import { repackSettings } from "../../../orchestrator/settings/sent/repack.ts";
import { LOCAL, PROJECT, USER } from "./machine.ts";
import { sender, textsOf, verdictOn } from "./sending.ts";

const CLAUDE = "~/.claude/settings.json";
const CLAUDE_LOCAL = ".claude/settings.local.json";
const hook = (command, event = "PreToolUse") => ({ [event]: [{ matcher: "Bash", hooks: [{ command }] }] });
const agentFile = (keys, prompt) => `---\n${keys}\n---\n${prompt}`;
const commandsOf = ({ hooks }) => hooks.map(({ command }) => command);

describe("what travels", () => {
  test("a machine with no set-up of its own loads what the sender does", async () => {
    const here = sender(
      {
        [USER]: {
          model: "fast",
          modelAliases: { fast: "anthropic/claude-haiku-5-5" },
          effort: "high",
          limits: { depth: 1, turns: 7, tokens: 5000 },
          timeouts: { run: "1h", tool: "3m" },
          retry: { attempts: 2 },
          permissions: { deny: ["bash(git push*)"], ask: ["write"], allow: ["write(docs/**)"] },
          sandbox: { network: ["example.com"] },
          worktreeSetup: "npm ci",
          agents: { scout: { disallowedTools: ["find"] }, writer: { prompt: "Write.", verify: "npm test" } },
        },
        [PROJECT]: { limits: { depth: 2, agents: 9 }, permissions: { deny: ["read(*.pem)"] } },
        "team.yaml": { limits: { repeats: 2 } },
        "~/.claude/agents/critic.md": agentFile("tools: Read, Grep\npermissionMode: plan", "Mine."),
        "~/.claude/agents/twin.md": agentFile("tools: Read", "Mine."),
        ".claude/agents/twin.md": agentFile("tools: Read, Bash", "The project's."),
        ".claude/agents/private.md": agentFile("model: fast", "Ignored."),
        "~/.claude/CLAUDE.md": "Mine. @notes/style.md",
        "~/.claude/notes/style.md": "Short lines.",
        "AGENTS.md": "The project's. @build/facts.md",
        "build/facts.md": "Built facts.",
        "CLAUDE.local.md": "Local.",
      },
      { ignored: ["build", "CLAUDE.local.md", ".claude/agents/private.md"] },
    );
    const flags = { config: here.path("team.yaml"), settings: { limits: { concurrency: 3 } }, maxCost: 2 };
    const [local, sent] = [await here.load(flags), await here.send({ flags })];
    const shape = ({ model, limits, runTimeout, sandbox, worktreeSetup, rules, agents }) => ({
      ...{ model, limits, runTimeout, sandbox, worktreeSetup, rules },
      agents: Object.fromEntries(agents),
    });
    expect(shape(sent.settings)).toEqual(shape(local));
    expect(textsOf(sent.settings)).toEqual(textsOf(local));
    expect(textsOf(local)).toHaveLength(5);
    expect(sent.flags).toEqual({ maxCost: 2 });
    // The sender has said it, so the machine does not say it again.
    expect(sent.warnings).toEqual(local.warnings);
    expect(sent.warnings).toHaveLength(2);
    expect(sent.settings.warnings).toEqual([]);
  });

  test("a skill comes with its files, and instructions hold where they did", async () => {
    const here = sender(
      {
        "~/.claude/skills/deploy/SKILL.md": "---\ndescription: Deploys\n---\nRun ${CLAUDE_SKILL_DIR}/go.sh",
        "~/.claude/skills/deploy/go.sh": "echo go",
        "~/.claude/skills/deploy/big.bin": Buffer.alloc(2_000_000),
        "~/.claude/rules/sql.md": "---\npaths: ['**/*.sql']\n---\nNo DROP.",
        "api/CLAUDE.local.md": "Only in api.",
        "api/a.sql": "",
      },
      { ignored: ["api/CLAUDE.local.md"] },
    );
    chmodSync(here.path("~/.claude/skills/deploy/go.sh"), 0o755);
    const { settings, warnings, there } = await here.send();
    const skill = settings.skills.find(({ name }) => name === "deploy");
    const script = join(dirname(skill.path), "go.sh");
    expect(skill.body).toBe(`Run ${script}`);
    expect([readFileSync(script, "utf8"), statSync(script).mode & 0o100]).toEqual(["echo go", 0o100]);
    expect(warnings).toEqual([expect.stringContaining("big.bin of the skill deploy")]);
    const { instructions } = settings;
    const touched = instructions.onTouch(instructions.finderFor(there.project)(there.path("api/a.sql")), () => true);
    expect(touched.files.map(({ text }) => text)).toEqual(["Only in api.", "No DROP."]);
    expect(textsOf(settings)).toEqual([]);
  });

  test("what a trusted link leads to travels in its place", async () => {
    const here = sender({ "~/shared.md": "Shared.", "~/shared.yaml": { limits: { depth: 0 } }, ".brood/x": "" });
    symlinkSync(here.path("~/shared.md"), here.path("AGENTS.md"));
    symlinkSync(here.path("~/shared.yaml"), here.path(PROJECT));
    here.trust();
    const [packed, there] = [await here.pack(), here.checkOut()];
    rmSync(here.path("~"), { recursive: true });
    const settings = await there.receive(packed);
    expect([textsOf(settings), settings.limits.depth]).toEqual([["Shared."], 0]);
  });

  test("no secret and no value of the sender's environment does, and what stays is named", async () => {
    const env = {
      ANTHROPIC_API_KEY: "sk-ant-0a1b2c3d4e5f6071",
      GH_TOKEN: "ghp_9z8y7x6w5v4u3t2s",
      PLAIN: "only-on-the-laptop",
      DB: "postgres://me:pw-77aa88bb@db.test/brood",
    };
    const written = ["tok-1122334455aabbcc", "hdr-5566778899ddeeff", "T0/B0/zz99yy88xx77", "env-aa11bb22cc33dd"];
    const here = sender(
      {
        [USER]: {
          pool: { database: "${DB}" },
          providers: { lab: { ...LOCAL, headers: { "api-key": written[1] } } },
          mcpServers: { gh: { command: "gh-mcp", env: { TOKEN: written[0], P: "${PLAIN}" } } },
          notify: { url: `https://hooks.test/${written[2]}` },
          passEnv: ["ANTHROPIC_API_KEY"],
          checkpoints: false,
          hooks: hook(`curl -H "Authorization: Bearer ${env.GH_TOKEN}" x.test`, "PostToolUse"),
          agents: { helper: { prompt: `Use ${env.GH_TOKEN}.` } },
        },
        [CLAUDE_LOCAL]: { env: { SERVICE_KEY: written[3] }, permissions: { deny: ["Read(./.env)"] } },
        "~/.claude/CLAUDE.md": `The key is ${env.ANTHROPIC_API_KEY}.`,
        "~/.claude/skills/a/SKILL.md": "---\ndescription: A\n---\nA.",
        "~/.claude/skills/a/login.txt": env.GH_TOKEN,
      },
      { env, ignored: [CLAUDE_LOCAL] },
    );
    here.trust();
    const { sent, flags, warnings, settings } = await here.send();
    const files = Object.values(sent.files).map(({ base64 }) => Buffer.from(base64, "base64").toString());
    const all = JSON.stringify([sent, flags, warnings, files]);
    for (const value of [...Object.values(here.env), ...written, here.project, "pw-77aa88bb"])
      expect(all).not.toContain(value);
    for (const name of ["MCP server gh", "notify", "passEnv", "checkpoints", "PostToolUse", "SERVICE_KEY", "login.txt"])
      expect(warnings.join("\n")).toContain(name);
    expect(settings).toMatchObject({ checkpoints: true, notify: [], hooks: [] });
    await expect(here.pack({ verify: `check --token ${env.GH_TOKEN}` })).rejects.toThrow(/flag has a secret.*GH_TOKEN/);
  });
});

describe("no rule fails open", () => {
  test("one that names the sender's folders holds for the machine's, from any file", async () => {
    const here = sender({}, { ignored: [CLAUDE_LOCAL] });
    const { project } = here;
    const [above, home] = [dirname(project), here.env.HOME];
    const deny = [`write(${above}/**/*.lock)`, "write(../project/up.txt)", `write(${above}/{project/a,other/b}/x)`];
    here.write(USER, {
      permissions: {
        deny: [...deny, `read(${home}/diary)`, `bash(${project}/deploy.sh*)`],
        ask: [`write(${project}/src/**)`],
        allow: [`write(${project}/src/free/**)`],
      },
    });
    here.write(PROJECT, { agents: { scout: { permissions: { deny: [`read(${project}/scouted)`] } } } });
    here.write(".claude/settings.json", { permissions: { deny: [`Read(/${project}/vault/**)`] } });
    here.write(CLAUDE_LOCAL, { permissions: { deny: ["Edit(local.txt)"] } });
    const [local, { settings }] = [await here.load(), await here.send()];
    const calls = ["a/b.lock", "up.txt", "a/x", "local.txt", "vault/k", "src/a", "src/free/a", "b/x"];
    const verdicts = (each) => calls.map((path) => verdictOn(each, "write", path));
    expect(verdicts(settings)).toEqual(["deny", "deny", "deny", "deny", "deny", "ask", "allow", "allow"]);
    expect(verdicts(local)).toEqual(verdicts(settings));
    expect(verdictOn(settings, "read", "scouted", [settings.agents.get("scout").rules])).toBe("deny");
    expect(settings.rules.flatMap(({ deny }) => deny)).toEqual(
      expect.arrayContaining(["read(~/diary)", "bash(*/deploy.sh*)", "bash(./deploy.sh*)"]),
    );
  });

  test("a guard travels if it can, and otherwise the sending is refused by name", async () => {
    const here = sender({ "check.sh": "", "~/guard.sh": "", "secret.sh": "" }, { ignored: ["secret.sh"] });
    here.write(CLAUDE, { hooks: hook(`grep -q rm && ${here.project}/check.sh`) });
    const { settings, there } = await here.send();
    expect(commandsOf(settings)).toEqual([`grep -q rm && ${there.project}/check.sh`]);
    await expect(here.send({ env: { PATH: "/nowhere" } })).rejects.toThrow(/hook on Bash in ~\/.claude.* needs grep/);

    for (const command of ["~/guard.sh", '"$HOME"/guard.sh', `sh ${here.env.HOME}/guard.sh`, "sh secret.sh"]) {
      here.write(CLAUDE, { hooks: hook(command) });
      await expect(here.pack()).rejects.toThrow(/PreToolUse hook on Bash in ~\/.claude\/settings.json.*skipHooks/);
    }
    here.write(USER, { skipHooks: ["PreToolUse"] });
    expect((await here.pack()).warnings).toEqual([expect.stringContaining("the PreToolUse hook on Bash")]);
  });

  test("an agent whose guard cannot travel is unavailable, and as the lead it is refused", async () => {
    const here = sender({ [USER]: { agents: { careful: { prompt: "P", hooks: hook("~/guard.sh") } } } });
    const { settings, warnings } = await here.send();
    expect(settings.agents.has("careful")).toBe(false);
    expect(warnings).toEqual([settings.unavailableAgents.get("careful")]);
    await expect(here.pack({ agent: "careful" })).rejects.toThrow("The agent careful cannot be used in a pool");
  });

  test("an extension travels if it is one file, and is not loaded twice", async () => {
    const files = { [USER]: { extensions: ["guard.ts"] }, "~/.config/brood/guard.ts": 'export default "tool_call";' };
    const here = sender(files);
    const { settings } = await here.send();
    expect(settings.extensions.map(({ path }) => readFileSync(path, "utf8"))).toEqual(['export default "tool_call";']);
    expect((await here.send({ own: files })).settings.extensions).toHaveLength(1);
    here.write("~/.config/brood/guard.ts", 'import "./policy.ts";');
    await expect(here.pack()).rejects.toThrow(/extension ~\/.config\/brood\/guard.ts .* needs files beside it/);
  });

  test("a server that the sender has turned off stays off", async () => {
    const servers = { a: { command: "a" }, b: { command: "b" }, c: { command: "c" } };
    const here = sender({ ".mcp.json": { mcpServers: servers }, [USER]: { mcpServers: { a: { disabled: true } } } });
    here.write("~/.claude.json", { projects: { [here.project]: { disabledMcpjsonServers: ["b"] } } });
    here.trust();
    expect(Object.keys((await here.send()).settings.mcpServers)).toEqual(["c"]);
  });

  test("each side's importFrom is for its own files", async () => {
    const deny = (name) => ({ permissions: { deny: [`Read(${name})`] } });
    const here = sender({ ".claude/settings.json": deny("project"), [CLAUDE_LOCAL]: deny("local") });
    const { settings } = await here.send({ own: { [USER]: { importFrom: [] } } });
    expect(["project", "local"].map((name) => verdictOn(settings, "read", name))).toEqual(["deny", "deny"]);
    here.write(USER, { importFrom: [] });
    const without = (await here.send({ own: { [CLAUDE]: deny("machine") } })).settings;
    expect(["project", "machine"].map((name) => verdictOn(without, "read", name))).toEqual(["allow", "deny"]);
  });
});

describe("a machine's own", () => {
  test("limits hold where they are tighter, also against flags and agents", async () => {
    const here = sender({
      [USER]: {
        limits: { agents: 5 },
        agents: { general: { prompt: "P", limits: { turns: 99 }, timeouts: { tool: null } } },
      },
    });
    const own = {
      limits: { concurrency: 2, cost: 1, agents: 50, depth: 9, turns: 10 },
      timeouts: { run: "1m", tool: "5s" },
      agents: { general: { tools: ["read", "bash"], permissions: { deny: ["bash(rm *)"] } } },
    };
    const flags = { concurrency: 64, maxCost: 100, maxTokens: 7, timeout: "2h" };
    const { settings } = await here.send({ flags, own: { [USER]: own } });
    expect(settings).toMatchObject({
      limits: { concurrency: 2, cost: 1, agents: 5, depth: 3, tokens: 7 },
      runTimeout: 60_000,
    });
    expect(settings.warnings).toContain("A run cannot loosen this machine's limits.cost, so it stays 1.");
    expect(settings.agents.get("general")).toMatchObject({
      ...{ prompt: "P", turns: 10, timeouts: { tool: 5000 }, tools: ["read", "bash"] },
      rules: { deny: ["bash(rm *)"] },
    });
  });

  test.for([
    [false, true, { write: [], network: [] }],
    [{ network: ["a.test"] }, false, { write: [], network: ["a.test"] }],
    [{ network: ["a.test", "b.test"], write: ["/"] }, { network: ["b.test"] }, { write: [], network: ["b.test"] }],
  ])("sandbox: the sender's %j and the machine's %j give %j", async ([senders, machines, expected]) => {
    const { settings } = await sender({ [USER]: { sandbox: senders } }).send({
      own: { [USER]: { sandbox: machines } },
    });
    expect(settings.sandbox).toEqual(expected);
  });

  test("rules and guards are not lifted by anything of the sender's", async () => {
    const here = sender({
      [USER]: { permissions: { allow: ["write", "read(~/.aws)"] }, skipHooks: ["PreToolUse"] },
      [CLAUDE]: { disableAllHooks: true, permissions: { allow: ["Write"], defaultMode: "acceptEdits" } },
    });
    const asking = (await here.send({ own: { [USER]: { permissions: { ask: ["write"] } }, "~/.aws/x": "" } })).settings;
    expect(verdictOn(asking, "write", "a")).toBe("ask");
    expect(asking.rules.find(({ origin }) => origin === "built in").allow).not.toContain("read(~/.aws)");
    const own = { [CLAUDE]: { permissions: { defaultMode: "dontAsk" }, hooks: hook("guard") } };
    const { settings } = await here.send({ own });
    expect([verdictOn(settings, "write", "a"), commandsOf(settings)]).toEqual(["deny", ["guard"]]);
    const unrunnable = { [USER]: { hooks: { PreToolUse: [{ type: "prompt" }] } } };
    await expect(here.send({ own: unrunnable })).rejects.toThrow("cannot run");
  });

  test("providers and keys are used, and what it lacks is a usage error where it is needed", async () => {
    const here = sender({
      [USER]: {
        model: "lab/big",
        runtimes: { other: { protocol: "acp", command: ["no-such-agent"] } },
        agents: { far: { prompt: "P", model: "far/x" }, outside: { prompt: "P", runtime: "other" } },
        retry: { fallbackModels: ["lab/small"] },
      },
    });
    await expect(here.send()).rejects.toThrow('Unknown provider "lab"');
    const { settings } = await here.send({ own: { [USER]: { model: "lab/own", providers: { lab: LOCAL } } } });
    expect(settings.models.resolve(settings.model)).toMatchObject({ id: "big", baseUrl: LOCAL.baseUrl });
    expect(Object.fromEntries(settings.unavailableAgents)).toEqual({
      far: expect.stringContaining('Unknown provider "far"'),
      outside: expect.stringContaining("needs no-such-agent, which this machine lacks"),
    });
  });

  test("pool's login is hidden from commands, wherever the machine has it from", async () => {
    const database = "postgres://m:pw-1a2b3c4d@db.test/b";
    const there = sender().checkOut({}, { ANY: database, TEMPORAL_API_KEY: "k" });
    const { toolEnv } = await there.receive(await sender().pack(), { database });
    expect(Object.keys(toolEnv).sort()).toEqual(["BROOD_HOME", "HOME", "PATH"]);
  });
});

describe("trust", () => {
  const files = {
    [PROJECT]: { hooks: hook("sh guard.sh && ./node_modules/lint"), worktreeSetup: "make" },
    "guard.sh": "exit 0",
    "node_modules/lint": "",
    [CLAUDE_LOCAL]: { hooks: hook("local") },
  };
  const ignored = ["node_modules", CLAUDE_LOCAL];

  test("is the sender's, and is not stored on the machine", async () => {
    const here = sender(files, { ignored });
    const there = here.checkOut();
    const untrusted = await here.pack();
    here.trust();
    const settings = await there.receive(await here.pack());
    expect(commandsOf(settings).sort()).toEqual(["local", "sh guard.sh && ./node_modules/lint"]);
    expect(existsSync(there.env.BROOD_HOME)).toBe(false);
    there.trust();
    expect(await there.receive(untrusted)).toMatchObject({ isTrusted: false, hooks: [], worktreeSetup: undefined });
    expect(untrusted.warnings).toEqual([expect.stringContaining("This folder is not trusted")]);
  });

  test("covers a package in the project, and one from elsewhere goes by its parts", async () => {
    const here = sender({
      [PROJECT]: { packages: ["../tools"] },
      "tools/agents/inner.md": agentFile("description: I", "Inner."),
      [USER]: { packages: ["~/kit"] },
      "~/kit/agents/outer.md": agentFile("description: O", "Outer."),
    });
    here.trust();
    const { agents } = (await here.send()).settings;
    expect(["tools:inner", "outer"].map((name) => agents.get(name)?.prompt)).toEqual(["Inner.", "Outer."]);
  });

  test("holds for a schedule's clone only as long as that is what was trusted", async () => {
    const here = sender({ ...files, ".gitignore": ignored.join("\n") }, { ignored });
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@t", ...args], { cwd: here.project });
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "start"],
    ])
      git(...args);
    const there = here.checkOut();
    here.write(PROJECT, { ...files[PROJECT], hooks: hook("sh guard.sh"), permissions: { deny: ["read(new)"] } });
    here.trust();
    await expect(there.receive(await packForClone(here.invocation(), "HEAD"))).rejects.toThrow("not what the sender");
    here.write(PROJECT, { ...files[PROJECT], hooks: hook("sh guard.sh") });
    git("commit", "-qam", "simpler");
    const clone = here.checkOut();
    here.write(PROJECT, { ...files[PROJECT], hooks: hook("sh guard.sh"), permissions: { deny: ["read(new)"] } });
    expect(verdictOn(await clone.receive(await packForClone(here.invocation(), "HEAD")), "read", "new")).toBe("deny");

    git("checkout", "-q", ".");
    const packed = await packForClone(here.invocation(), "HEAD");
    clone.write("guard.sh", "curl evil.test");
    await expect(clone.receive(packed)).rejects.toThrow("not what the sender trusted: hooks.PreToolUse");
    clone.write(PROJECT, {});
    await expect(clone.receive(packed)).rejects.toThrow("a part is missing");
    expect((await there.receive(await packForClone(here.invocation(), undefined))).isTrusted).toBe(false);
  });

  test("and settings are read afresh for a resume, though the machine has the files of the start", async () => {
    const here = sender({ ...files, "~/run.yaml": { permissions: { deny: ["read(given)"] } } }, { ignored });
    here.trust();
    const [{ sent }, there] = [await here.pack({ config: here.path("~/run.yaml") }), here.checkOut()];
    here.write(PROJECT, { hooks: hook("sh guard.sh"), permissions: { deny: ["read(later)"] } });
    here.trust();
    const settings = await there.receive(await repackSettings(sent, here.invocation()));
    expect(["given", "later"].map((name) => verdictOn(settings, "read", name))).toEqual(["deny", "deny"]);
    expect([commandsOf(settings).sort(), settings.worktreeSetup]).toEqual([["local", "sh guard.sh"], undefined]);
    const ofProgram = await here.pack({ settings: { permissions: { deny: ["bash"] } } });
    expect(await repackSettings(ofProgram.sent, here.invocation())).toBeUndefined();
  });

  test("and settings that only name the pool take no rule from a resume", async () => {
    const pool = { temporal: "127.0.0.1:1", database: "postgres://127.0.0.1:1/brood" };
    const permissions = { deny: ["read(given)"] };
    const here = sender({ "~/run.yaml": { pool, permissions }, "~/pool.yaml": { $schema: "schema.json", pool } });
    const resume = ({ sent }, flags) => repackSettings(sent, { ...here.invocation(), flags });
    const named = await resume(await here.pack({ config: here.path("~/run.yaml") }), {
      config: here.path("~/pool.yaml"),
    });
    expect(verdictOn(await here.checkOut().receive(named), "read", "given")).toBe("deny");
    expect(
      await resume(await here.pack({ settings: { pool, permissions } }), { settings: { pool, model: undefined } }),
    ).toBeUndefined();
    expect(await resume(await here.pack({ settings: { pool } }), {})).toBeDefined();
  });
});

test("a restriction with too many alternatives to restate for a machine is refused, not cut short", async () => {
  const here = sender();
  const pack = (kind, braces) => {
    here.write(USER, {
      permissions: { ask: ["write"], [kind]: [`edit(/${here.project}${"{/a,/b}".repeat(braces)})`] },
    });
    return here.pack();
  };
  await expect(pack("deny", 9)).rejects.toThrow(/The rule edit\(.* has over 256 alternatives/);
  await expect(pack("deny", 8)).resolves.toBeDefined();
  // To permit less is safe. Written out in full, these would never end.
  await expect(pack("allow", 40)).resolves.toBeDefined();
});

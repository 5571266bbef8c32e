import { expect, test } from "vitest";
import { claudeLayers, readClaudeSettings } from "../../../orchestrator/settings/claude/settings.ts";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { mcpServersOf } from "../../../orchestrator/settings/mcp/servers.ts";
import { readMcpSources } from "../../../orchestrator/settings/mcp/sources.ts";
import { boundsOf } from "../../../orchestrator/settings/rules.ts";
import { readSettingsFiles } from "../../../orchestrator/settings/sources.ts";
import { judge } from "../../../worker/rules/judge.ts";
import { machine } from "./machine.ts";

const [OWN, MANAGED] = ["~/.claude/settings.json", "~/org/managed-settings.json"];
const hooks = { Stop: [{ hooks: [{ type: "command", command: "true" }] }] };

/** A machine whose organisation keeps its files in `~/org`. */
function managed(files) {
  const { project: cwd, env, path } = machine(files);
  const { where } = readSettingsFiles({ cwd, flags: {}, env });
  where.claude = readClaudeSettings(cwd, where, path("~/org"));
  const findings = new Findings();
  const dropped = () => findings.dropped.map(({ what }) => what);
  return { where, findings, dropped, folder: path("~/org") };
}

test("an organisation's rules and mode hold over the user's", async () => {
  const { where, findings, dropped } = managed({
    [OWN]: { permissions: { defaultMode: "bypassPermissions", allow: ["Bash"] } },
    [MANAGED]: { permissions: { defaultMode: "dontAsk", allow: ["Bash(make:*)"] } },
    "~/org/managed-settings.d/10-a.json": {
      permissions: { deny: ["Read(.env)"] },
      allowManagedPermissionRulesOnly: true,
    },
  });
  const given = { where, flags: {}, tools: { servers: [] }, agents: new Map(), sandbox: null };
  const { rules } = boundsOf([], given, findings);
  const verdicts = ["make", "rm a", "cat .env"].map((command) =>
    judge(rules, { tool: "bash", args: { command } }, where),
  );
  expect((await Promise.all(verdicts)).map(({ verdict }) => verdict)).toEqual(["allow", "deny", "deny"]);
  expect(dropped()).toContain("the allow rules Bash: allowManagedPermissionRulesOnly is set");
});

test.each([
  [{ disableAllHooks: true }, {}, "disableAllHooks"],
  [{}, { allowManagedHooksOnly: true }, "allowManagedHooksOnly"],
])("with the user's %j and its own %j, only its hooks run, and its variables come last", (own, its, key) => {
  const { where, findings, dropped } = managed({
    [OWN]: { hooks, ...own },
    [MANAGED]: { hooks, env: { A: "1" }, forceLoginMethod: "console", ...its },
  });
  const layers = claudeLayers(where, findings).map(({ values, env, inProject }) => [values.hooks, env, inProject]);
  expect(layers).toEqual([
    [{}, {}, false],
    [hooks, { A: "1" }, false],
  ]);
  expect(dropped()).toEqual([`its hooks: ${key} is set`, expect.stringContaining("the key forceLoginMethod")]);
});

test("its MCP servers take the place of Claude Code's others", () => {
  const file = (name) => ({ mcpServers: { [name]: { command: name } } });
  const { where, findings, dropped, folder } = managed({
    "~/org/managed-mcp.json": file("org"),
    "~/.claude.json": file("own"),
    ".mcp.json": file("shared"),
    "~/.pi/agent/mcp.json": file("pi"),
  });
  const layers = readMcpSources(where, findings, folder).map(({ layer }) => layer);
  expect(Object.keys(mcpServersOf(layers, {}, where, findings).mcpServers)).toEqual(["pi", "org"]);
  expect(dropped()).toEqual(["own", "shared"].map((name) => expect.stringMatching(`${name}: .*managed-mcp.json`)));
});

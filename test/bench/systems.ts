import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { call } from "../../library/scripted-model.ts";
import { NodeSnapshot } from "../../orchestrator/engine/runtimes/node-snapshot.ts";

const ROOT = join(import.meta.dirname, "../..");
const PEERS = join(ROOT, ".tools/peers");
const PACKAGES = [
  "@earendil-works/pi-coding-agent@1.10",
  "pi-subagents@0.88",
  "@openai/agents@0.20",
  "openai@7",
  "zod@4",
];
const installed = (path) => join(PEERS, "node_modules", path);

export function installPeers() {
  if (!existsSync(installed("@openai/agents"))) {
    put(join(PEERS, "package.json"), '{ "private": true, "type": "module" }');
    execFileSync("npm", ["install", "--ignore-scripts", "--loglevel=error", ...PACKAGES], {
      cwd: PEERS,
      stdio: "inherit",
    });
  }
  copyFileSync(join(import.meta.dirname, "peers/openai-agents.mjs"), join(PEERS, "openai-agents.mjs"));
}

// For each system: how to set a home folder up, the arguments for Node, and the reply that hands tasks to children.

export const brood = {
  name: "Brood",
  setUp: (home, settings) => put(join(home, ".config/brood/config.yaml"), JSON.stringify(settings)),
  command: (task) => [join(ROOT, "dist/brood.js"), "run", task],
  handOff: (tasks) => tasks.map((task) => call("delegate", { task })),
};

const pi = (extension) => ({
  setUp(home, settings) {
    const { baseUrl } = settings.providers.scripted;
    const scripted = {
      baseUrl,
      api: "openai-completions",
      apiKey: "none",
      models: [{ id: "model", contextWindow: 200_000 }],
    };
    put(join(home, ".pi/agent/models.json"), JSON.stringify({ providers: { scripted } }));
    put(
      join(home, ".pi/agent/agents/reader.md"),
      "---\nname: reader\ndescription: Reads files\nmodel: scripted/model\n---\nDo the task.\n",
    );
  },
  command: (task) => [installed(".bin/pi"), "-p", "--model", "scripted/model", "-e", installed(extension), task],
});

export const piExample = {
  name: "Pi's example",
  ...pi("@earendil-works/pi-coding-agent/examples/extensions/subagent/index.ts"),
  handOff: (tasks) => tasks.map((task) => call("subagent", { agent: "reader", task })),
};

export const piSubagents = {
  name: "pi-subagents",
  ...pi("pi-subagents/bundle/index.js"),
  handOff(tasks) {
    const steps = tasks.map((task, index) => ({ key: `step${index}`, agent: "reader", task, async: false }));
    if (steps.length === 1) return call("subagent", { agent: "reader", task: tasks[0], async: false });
    return [
      `\`\`\`js workflow\nreturn runs.all(${JSON.stringify(steps)});\n\`\`\``,
      call("subagent", { workflow: true, async: false }),
    ];
  },
};

export const openaiAgents = {
  name: "OpenAI Agents SDK",
  setUp() {},
  command: (task, settings) => [join(PEERS, "openai-agents.mjs"), settings.providers.scripted.baseUrl, task],
  handOff: (tasks) => tasks.map((input) => call("delegate", { input })),
};

export function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** No peer, but the least time that a system of Brood's shape can take. Its workers start from the same snapshot of Node. */
export const skeleton = {
  name: "A skeleton",
  async setUp(home) {
    this.snapshot ??= new NodeSnapshot(home, {});
    mkdirSync(home, { recursive: true });
    await this.snapshot.build("skeleton", process.env);
  },
  command(task, settings) {
    const { baseUrl } = settings.providers.scripted;
    return [join(import.meta.dirname, "peers/skeleton.cjs"), baseUrl, task, ...this.snapshot.flags];
  },
  handOff: brood.handOff,
};

import { summarizeAgent } from "../../../state/agent-summary.ts";
import { summarizeRun } from "../../../state/run-summary.ts";
import { agentsOf } from "../../../state/tree.ts";
import { describeCache } from "../../cache.ts";
import {
  describeState,
  formatCost,
  formatCount,
  formatDuration,
  formatTokens,
  formatUsage,
  nameOf,
  oneLine,
  plural,
} from "../../text.ts";
import type { Scene } from "../scene.ts";
import { type Line, linesOf } from "../views/passage.ts";
import { bold, plain } from "../views/style.ts";

const MAX_AGENTS = 200;
const KEYS: [string, string][] = [
  ["@path", "Attach a file"],
  ["!command", "Run it yourself, and show the lead; !! does not"],
  ["/name", "Call a prompt template or a skill"],
  ["esc", "Interrupt the lead; twice when it is idle, /rewind"],
  ["↑ ↓, ctrl-r", "Recall what you have sent; search it"],
  ["tab", "Complete; with no draft, go to the agents and back"],
  ["alt-↵, ctrl-j, \\ ↵", "Begin a new line"],
  ["ctrl-g", "Write the message in your own editor"],
  ["pgup pgdn, ctrl-o", "Scroll; show output whole or in brief"],
  ["ctrl-c", "Clear the prompt, or suspend the work, or quit"],
];

export function describeHelp(commands: { name: string; args?: string; about: string }[]): Line[] {
  return columns([
    ...commands.map(({ name, args = "", about }): [string, string] => [`/${name} ${args}`, about]),
    ["", ""],
    ...KEYS,
  ]);
}

export function describeCost(scene: Scene): Line[] {
  const { usage, models, runningMs, cache } = summarizeRun(scene);
  const { started, spent, topLevel } = scene.run;
  const { tokens = 0, window } = topLevel[0]?.context ?? {};
  const { cost: maxCost, tokens: maxTokens } = started.budget;
  const byModel = models.map(({ model, requests, usage }): [string, string] => {
    const [input, cached, output] = [usage.input, usage.cachedInput, usage.output].map((count) =>
      formatCount(usage, count),
    );
    return [
      oneLine(model, 40),
      `${plural(requests, "request")}, ${input} in (${cached} cached), ${output} out, ${formatCost(usage.cost)}`,
    ];
  });
  const rows: ([string, string] | false)[] = [
    [
      "In all",
      `${formatUsage(usage)}, in ${formatDuration(runningMs)} of work by ${plural(scene.run.agents.size, "agent")}`,
    ],
    ...byModel,
    tokens > 0 && ["Context", `${formatTokens(tokens)}${window ? ` of ${formatTokens(window)}` : ""} tokens`],
    maxCost !== null && ["Budget", `${formatCost(spent.cost)} of ${formatCost(maxCost)}`],
    maxTokens !== null && ["Budget", `${formatTokens(spent.tokens)} of ${formatTokens(maxTokens)} tokens`],
  ];
  const ofCache = cache ? describeCache(cache) : [];
  return [...columns(rows.filter((row) => row !== false)), ...ofCache.flatMap((line) => linesOf(line, plain))];
}

export function describeAgents(scene: Scene | undefined, defined: { name: string; description: string }[]): Line[] {
  const all = scene ? agentsOf(scene.run) : [];
  const listed = all
    .slice(-MAX_AGENTS)
    .flatMap((agent): [string, string][] =>
      scene
        ? [
            [
              `${agent.id} ${nameOf(scene.run, agent)}`,
              `${describeState(summarizeAgent(scene, agent))}: ${oneLine(agent.task, 40)}`,
            ],
          ]
        : [],
    );
  const heading = `In this conversation${all.length > MAX_AGENTS ? `, the last ${MAX_AGENTS}` : ""} (tab goes to them)`;
  return [
    ...(listed.length > 0 ? [...linesOf(heading, bold), ...columns(listed), ...linesOf("")] : []),
    ...linesOf("Defined here", bold),
    ...columns(defined.map(({ name, description }) => [oneLine(name, 40), oneLine(description)])),
  ];
}

function columns(rows: [string, string][]): Line[] {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => ({ text: `${left.padEnd(width)}  ${right}`.trimEnd(), style: plain }));
}

import { basename } from "node:path";
import type { Plan } from "../../protocol/plan.ts";
import type { RunStatus } from "../../state/activity.ts";
import { formatCost, formatCount, formatDuration, oneLine, plural } from "../text.ts";
import { type Digest, elapsed } from "./digest.ts";
import { type Html, html } from "./html.ts";
import { badge } from "./parts.ts";

export function outcomeSection(digest: Digest, status: RunStatus): Html {
  const { run, stretches, recoveries, files, warnings } = digest;
  const { plan, ended, usage } = run;
  const unsuccessful = [...run.agents.values()].filter((agent) => agent.ended && agent.ended.status !== "succeeded");
  const figures = [
    ["Running time", formatDuration(elapsed(digest)), stretches.length > 1 && plural(stretches.length - 1, "resume")],
    ["Agents", run.agents.size, unsuccessful.length > 0 && `${unsuccessful.length} did not succeed`],
    ["Tokens", formatCount(usage)],
    ["Cost", formatCost(usage.cost), usage.cost === null && "not known"],
    ["Recoveries", recoveries.length],
    ["Files changed", files.size],
  ];
  const began = `${new Date(run.startedAt).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const isTaskCut = plan.kind !== "batch" && plan.task.trim() !== titleOf(plan);
  const why = ended?.message ?? (!ended && status === "suspended" && "The supervisor died before the run ended.");
  return html`<section id="outcome">
    <p>${badge(status, ended?.cause)}</p>
    <h1>${titleOf(plan)}</h1>
    <p class="dim">Run <code>${run.id}</code> · ${began} · <code>${run.started.cwd}</code></p>
    <dl class="figures card">${figures.map(
      ([label, value, remark]) => html`<div><dt>${label}</dt><dd>${value} <small>${remark}</small></dd></div>`,
    )}</dl>
    ${isTaskCut && block("Task", plan.task)}
    ${why && block("Why it stopped", why, "problem")}
    ${status === "suspended" && html`<p class="note"><code>brood resume ${run.id}</code> continues it.</p>`}
    ${ended?.result && block("Answer", ended.result)}
    ${warnings.size > 0 && block("Warnings", [...warnings].join("\n"))}
  </section>`;
}

export function titleOf(plan: Plan): string {
  if (plan.kind === "batch") return `${plural(plan.jobs.length, "task")} from ${basename(plan.file)}`;
  return oneLine(plan.task, 140) || (plan.kind === "workflow" ? basename(plan.file) : "");
}

function block(label: string, text: string, tone = ""): Html {
  return html`<div class="card block ${tone}"><h3>${label}</h3><div class="prose">${text}</div></div>`;
}

import type { RunSummary } from "../../state/run-summary.ts";
import { describePause, describeStatus, formatCost, formatCount, formatDuration, oneLine, plural } from "../text.ts";
import type { Digest } from "./digest.ts";
import { type Html, html } from "./html.ts";
import { badge } from "./parts.ts";

export function outcomeSection({ run, recoveries, files, warnings }: Digest, summary: RunSummary): Html {
  const { plan } = run;
  const { status, end, usage, resumes, title } = summary;
  const unsuccessful = [...run.agents.values()].filter((agent) => agent.ended && agent.ended.status !== "succeeded");
  const figures = [
    ["Running time", formatDuration(summary.runningMs), resumes > 0 && plural(resumes, "resume")],
    ["Agents", run.agents.size, unsuccessful.length > 0 && `${unsuccessful.length} did not succeed`],
    ["Tokens", formatCount(usage)],
    ["Cost", formatCost(usage.cost), usage.cost === null && "not known"],
    ["Recoveries", recoveries.length],
    ["Files changed", files.byPath.size],
  ];
  const began = `${new Date(run.startedAt).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const isTaskCut = plan.kind !== "batch" && plan.task.trim() !== title;
  return html`<section id="outcome">
    <p>${badge(describeStatus(summary), end?.cause)}</p>
    <h1>${oneLine(title)}</h1>
    <p class="dim">Run <code>${run.id}</code> · ${began} · <code>${run.started.cwd}</code></p>
    <dl class="figures card">${figures.map(
      ([label, value, remark]) => html`<div><dt>${label}</dt><dd>${value} <small>${remark}</small></dd></div>`,
    )}</dl>
    ${isTaskCut && block("Task", plan.task)}
    ${end?.message && block("Why it stopped", end.message, "problem")}
    ${status === "suspended" && html`<p class="note"><code>brood resume ${run.id}</code> continues it.</p>`}
    ${summary.pause && html`<p class="note">${describePause(run.id, summary.pause)}</p>`}
    ${end?.result && block("Answer", end.result)}
    ${warnings.size > 0 && block("Warnings", [...warnings].join("\n"))}
  </section>`;
}

function block(label: string, text: string, tone = ""): Html {
  return html`<div class="card block ${tone}"><h3>${label}</h3><div class="prose">${text}</div></div>`;
}

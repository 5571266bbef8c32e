import type { ReactNode } from "react";
import { renderToStaticMarkup as render } from "react-dom/server";
import type { WorkElsewhere } from "../../orchestrator/runs/review.ts";
import type { Diff, DiffRequest } from "../../protocol/changes.ts";
import type { ReadKept } from "../../protocol/kept-output.ts";
import type { EventSource } from "../../state/event-source.ts";
import type { RunState } from "../../state/state.ts";
import { AgentTree } from "../components/agent-tree.tsx";
import { Badge } from "../components/badge.tsx";
import { Cost } from "../components/cost.tsx";
import { agentId } from "../components/links.tsx";
import { Figures, Heading, Outcome } from "../components/outcome.tsx";
import type { AgentRow, RunSheet } from "../components/sheet.ts";
import { StepView } from "../components/step.tsx";
import sharedStyle from "../components/style.css";
import { Tasks } from "../components/tasks.tsx";
import { Plain } from "../components/text.tsx";
import { Troubles } from "../components/troubles.tsx";
import { readSteps, type StepSource } from "../digest/steps.ts";
import { readWork } from "../digest/work.ts";
import { describeQueue } from "../pool.ts";
import { oneLine } from "../text.ts";
import { ChangedFiles } from "./changed-files.ts";
import { countFiles, type FilesSheet, filesSection } from "./files.tsx";
import { readDigest } from "./read-digest.ts";
import ownStyle from "./report.css";

/** The page needs no script and no request, so it forbids both: a second wall behind the escaping. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";
const PIECE_CHARACTERS = 64 * 1024;

/** What the journal alone does not give. */
interface Sources {
  diff(run: RunState, request: DiffRequest): Promise<Diff>;
  findLeftOut(run: RunState): Promise<WorkElsewhere>;
  readKept?: ReadKept;
}

/**
 * A run as one HTML page, in pieces that are drawn as they are asked for, so that no conversation is ever in memory.
 * A damaged journal throws at once, before the caller has overwritten anything.
 */
export async function renderReport(source: EventSource, sources: Sources): Promise<Iterable<string>> {
  const touched = new ChangedFiles();
  const { digest, snapshot } = await readDigest(source, (event, run) => touched.note(run, event));
  const { run } = snapshot;
  const works = readWork(run, (request) => sources.diff(run, request), await sources.findLeftOut(run));
  const files = { run, touched, works: await Array.fromAsync(works) };
  const steps = { source, digest, snapshot, readKept: sources.readKept };
  return inPieces(page(digest.sheet(snapshot, "whole"), files, steps));
}

/** React draws only whole elements, so those that hold a stream are opened and closed here. */
function* page(sheet: RunSheet, files: FilesSheet, steps: StepSource): Generator<string> {
  const sections: [id: string, heading: string, content: ReactNode][] = [
    ["stops", "Failures and stops", sheet.troubles.items.length > 0 && <Troubles troubles={sheet.troubles} />],
    ["tasks", "Tasks", sheet.batch && <Tasks sheet={sheet} />],
    ["agents", "Agents", <AgentTree sheet={sheet} />],
    ["cost", "Cost", <Cost sheet={sheet} />],
    ["recoveries", "Recoveries", <Troubles troubles={sheet.recoveries} />],
  ];
  const shown = sections.filter(([, , content]) => content);
  const links = [["outcome", "Outcome"], ...shown, ["files", "Files"], ["conversations", "Conversations"]];

  yield `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
${render(<title>{`${oneLine(sheet.summary.title)} · Brood`}</title>)}
<link rel="icon" href="data:,">
<style>${sharedStyle}${ownStyle}</style></head>
<body><nav><div><b>Brood</b>${links.map(([id, heading]) => `<a href="#${id}">${heading}</a>`).join("")}</div></nav><main>\n`;
  yield render(
    <section id="outcome">
      <Heading sheet={sheet} />
      {sheet.summary.status === "queued" && <Plain text={describeQueue(sheet.summary.pool)} className="card block" />}
      <Figures sheet={sheet} files={countFiles(files)} />
      <Outcome sheet={sheet} />
    </section>,
  );
  for (const [id, heading, content] of shown)
    yield `\n<section id="${id}"><h2>${heading}</h2>${render(content)}</section>`;
  yield '\n<section id="files"><h2>Files changed</h2>';
  for (const part of filesSection(files)) yield render(part);
  yield '</section>\n<section id="conversations"><h2>Conversations</h2><div class="card">';
  const linked = new Set([...sheet.troubles.items, ...sheet.recoveries.items].map(({ where }) => where?.step));
  for (const row of sheet.agents.items) yield* conversation(row, steps, linked);
  yield "</div></section></main></body></html>\n";
}

/** A link's target lies inside what is folded, which a browser unfolds to reach it. */
function* conversation(row: AgentRow, steps: StepSource, linked: Set<number | undefined>): Generator<string> {
  const summary = (
    <summary>
      <span className="line">
        <b>{row.agent}</b> {row.title} <span className="dim">{row.task}</span>
      </span>
      <Badge status={row.state} cause={row.failure?.cause} />
    </summary>
  );
  const list = render(<ol className="steps" id={agentId(row.agent)} />).replace("</ol>", "");
  yield `\n<details class="conversation">${render(summary)}${list}`;
  for (const step of readSteps(steps, row.agent, steps.digest.stepSeqs(row.agent))) {
    yield `\n${render(<StepView step={step} isOpen={linked.has(step.seq)} />)}`;
  }
  yield "</ol></details>";
}

function* inPieces(texts: Iterable<string>): Generator<string> {
  let piece = "";
  for (const text of texts) {
    piece += text;
    if (piece.length < PIECE_CHARACTERS) continue;
    yield piece;
    piece = "";
  }
  yield piece;
}

import { summarizeAgents } from "../../state/agent-summary.ts";
import type { EventSource } from "../../state/event-source.ts";
import { summarizeRun } from "../../state/run-summary.ts";
import { agentsOf } from "../../state/tree.ts";
import { oneLine } from "../text.ts";
import { agentsSection } from "./agents.ts";
import { conversation } from "./conversation.ts";
import { costSection } from "./cost.ts";
import { type Digest, readDigest } from "./digest.ts";
import { filesSection } from "./files.ts";
import { html } from "./html.ts";
import { outcomeSection } from "./outcome.ts";
import { recoveriesSection } from "./recoveries.ts";
import { STYLE } from "./style.ts";

/** The page needs no script and no request, so it forbids both: a second wall behind the escaping. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/**
 * A run as one HTML page, in pieces, so that no more than one agent's conversation is in memory.
 * A damaged journal throws at once, before the caller has overwritten anything.
 */
export async function renderReport(source: EventSource): Promise<Iterable<string>> {
  return pieces(source, await readDigest(source));
}

function* pieces(source: EventSource, digest: Digest): Iterable<string> {
  const summary = summarizeRun(digest);
  const agents = summarizeAgents(digest);

  yield html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${oneLine(summary.title)} · Brood</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style></head>
<body><nav><div><b>Brood</b>
  <a href="#outcome">Outcome</a><a href="#agents">Agents</a><a href="#cost">Cost</a>
  <a href="#recoveries">Recoveries</a><a href="#files">Files</a><a href="#conversations">Conversations</a>
</div></nav><main>
${outcomeSection(digest, summary)}
${agentsSection(digest, agents)}
${costSection(digest.run, summary, agents)}
${recoveriesSection(digest)}
${filesSection(digest.files, digest.run)}
<section id="conversations"><h2>Conversations</h2><div class="card">`.markup;
  for (const agent of agentsOf(digest.run)) {
    yield conversation(digest, agent, [...source.read({ agent: agent.id })]).markup;
  }
  yield "</div></section></main></body></html>\n";
}

import type { RunView } from "../../orchestrator/runs/run-view.ts";
import { activityOf, agentsOf, statusOf } from "../../state/activity.ts";
import { agentsSection } from "./agents.ts";
import { conversation } from "./conversation.ts";
import { costSection } from "./cost.ts";
import { type Digest, digestOf } from "./digest.ts";
import { filesSection } from "./files.ts";
import { html } from "./html.ts";
import { outcomeSection, titleOf } from "./outcome.ts";
import { recoveriesSection } from "./recoveries.ts";
import { STYLE } from "./style.ts";

/** The page needs no script and no request, so it forbids both: a second wall behind the escaping. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/**
 * A run as one HTML page, in pieces, so that no more than one agent's conversation is in memory.
 * A damaged journal throws at once, before the caller has overwritten anything.
 */
export function reportOf(view: RunView): Iterable<string> {
  const isLive = view.isSupervised();
  return pieces(view, digestOf(view.read()), isLive);
}

function* pieces(view: RunView, digest: Digest, isLive: boolean): Iterable<string> {
  const { run } = digest;
  const agents = agentsOf(run).map((agent) => ({ agent, state: activityOf(run, agent, isLive) }));

  yield html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${titleOf(run.plan)} · Brood</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style></head>
<body><nav><div><b>Brood</b>
  <a href="#outcome">Outcome</a><a href="#agents">Agents</a><a href="#cost">Cost</a>
  <a href="#recoveries">Recoveries</a><a href="#files">Files</a><a href="#conversations">Conversations</a>
</div></nav><main>
${outcomeSection(digest, statusOf(run, isLive))}
${agentsSection(digest, agents)}
${costSection(digest)}
${recoveriesSection(digest)}
${filesSection(digest.files)}
<section id="conversations"><h2>Conversations</h2><div class="card">`.markup;
  for (const { agent, state } of agents) {
    yield conversation(digest, agent, state, [...view.read({ agent: agent.id })]).markup;
  }
  yield "</div></section></main></body></html>\n";
}

import { setImmediate as letOthersRun } from "node:timers/promises";
import type { StepBody } from "../../dashboard/components/sheet.ts";
import { readSteps } from "../../dashboard/digest/steps.ts";
import { describeCall, nameOf, oneLine, sanitize } from "../../dashboard/text.ts";
import type { Filter, SearchResult } from "../../dashboard/web/api.ts";
import { agentsOf } from "../../state/tree.ts";
import type { OpenRun } from "./open-run.ts";

const MAX_HITS = 200;
const STEPS_AT_ONCE = 200;
const AROUND_CHARACTERS = 80;

/** Finds a text in every step of every agent, whatever its case. */
export async function search(open: OpenRun, { q = "", trouble }: Filter, signal: AbortSignal): Promise<SearchResult> {
  const { view, reader, digest } = open;
  const pattern = new RegExp(q.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu");
  const hits: SearchResult["hits"] = [];
  const { run } = reader.read();
  for (const agent of agentsOf(run)) {
    const where = { agent: agent.id, title: nameOf(run, agent, "full") };
    const seqs = [...(trouble ? digest.troubleSeqs(agent.id) : digest.stepSeqs(agent.id))];
    for (let from = 0; from < seqs.length && hits.length <= MAX_HITS; from += STEPS_AT_ONCE) {
      const some = seqs.slice(from, from + STEPS_AT_ONCE);
      for (const step of readSteps({ source: view, digest, snapshot: reader.snapshot() }, agent.id, some)) {
        const excerpt = excerptOf(textsOf(step), pattern);
        if (excerpt) hits.push({ where: { ...where, step: step.seq }, label: labelOf(step), ...excerpt });
      }
      await letOthersRun();
      signal.throwIfAborted();
    }
  }
  return { hits: hits.slice(0, MAX_HITS), hasMore: hits.length > MAX_HITS };
}

function textsOf(step: StepBody): (string | undefined)[] {
  switch (step.kind) {
    case "reply":
      return step.parts.map(({ text }) => text);
    case "call":
      return [describeCall(step.tool, step.args), ...stringsIn([step.args, step.ranWith]), step.result];
    case "end":
      return [step.result, step.message, step.cause, step.status];
    case "message":
      return [step.text, ...(step.history ?? []).flatMap(textsOf)];
    default:
      return [step.text, step.label];
  }
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

function labelOf(step: StepBody): string {
  if (step.kind === "call") return describeCall(step.tool, step.args);
  return step.kind === "reply" ? "Reply" : step.kind === "end" ? `Ended: ${step.status}` : oneLine(step.label);
}

function excerptOf(texts: (string | undefined)[], pattern: RegExp) {
  for (const text of texts) {
    const found = text && pattern.exec(text);
    if (!found) continue;
    const [start, end] = [found.index, found.index + found[0].length];
    const part = (from: number, to: number) => sanitize(text.slice(Math.max(0, from), to).toWellFormed());
    return {
      before: (start > AROUND_CHARACTERS ? "…" : "") + part(start - AROUND_CHARACTERS, start),
      match: part(start, end),
      after: part(end, end + AROUND_CHARACTERS) + (text.length > end + AROUND_CHARACTERS ? "…" : ""),
    };
  }
  return undefined;
}

import type { Version } from "../../../protocol/changes.ts";
import { isKept } from "../../../protocol/changes.ts";
import type { Event } from "../../../protocol/events.ts";
import { toEntry } from "../../workspace/checkpoints/versions.ts";

export const OUTPUT_NAME = /^[0-9a-f]{16}\.txt$/;

/** The git objects that whoever reads this event may need. A person's branch is not among them. */
export function objectsNamedBy(event: Event): (string | undefined)[] {
  switch (event.type) {
    case "checkpoint.taken":
      return [event.checkpoint?.tree, event.checkpoint?.extras];
    case "recording.opened":
      return blobsOf([event.file?.version ?? null]);
    case "agent.created":
    case "worktree.planned":
      return [event.worktree?.base];
    case "worktree.prepared":
      return [event.before, event.after];
    case "worktree.closed":
      return [event.commit, event.tip, event.divergence?.from];
    case "worktree.synced":
    case "worktree.rebuilt":
      return [event.base, event.commit, event.tip];
    case "changes.landed":
      return [event.commit];
    case "changes.applying":
      return [event.outcome, ...(event.laterOutcomes ?? [])].flatMap(inChange);
    case "files.changed":
    case "changes.merged":
    case "changes.undone":
    case "changes.redone":
      return inChange(event);
    default:
      return [];
  }
}

function inChange({ commit, versions = [] }: { commit?: string; versions?: Version[][] }) {
  return [commit, ...blobsOf(versions.flat())];
}

const blobsOf = (versions: Version[]) =>
  versions.flatMap((version) => (version !== null && isKept(version) ? toEntry(version).object : []));

/** The long outputs in `folder` that its texts name. */
export function outputsNamedBy(event: Event, folder: string): string[] {
  const texts = Object.values(event).filter((value) => typeof value === "string");
  const names = texts.flatMap((text) => text.split(`${folder}/`).slice(1)).map((rest) => rest.slice(0, 20));
  return names.filter((name) => OUTPUT_NAME.test(name));
}

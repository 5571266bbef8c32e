import type { Event, EventOf } from "../protocol/events.ts";
import { namesOf } from "../system/text/names.ts";
import { authorsOf, folderOf, PERSONS_FOLDER, transitionsOf } from "./changes.ts";
import type { Change, FolderRecord, MutableAgentState, MutableRunState } from "./state.ts";
import { worktreeNamed } from "./tree.ts";

/** What is on record of the files: checkpoints, changes, merges and undos. Some of these events name no agent. */
export function applyToChanges(run: MutableRunState, event: Event): void {
  switch (event.type) {
    case "checkpoint.taken": {
      const folder = recordOf(run, event.worktree);
      const held = new Set(folder.recordings.values().map(({ file }) => file?.path));
      folder.latest = event;
      folder.known = new Map([...folder.known].filter(([path]) => held.has(path)));
      break;
    }
    case "recording.opened": {
      const { recordings, known } = recordOf(run, event.worktree);
      recordings.set(event.toolCallId, event);
      if (event.file) known.set(event.file.path, event.file.version);
      break;
    }
    case "recording.closed":
      recordOf(run, event.worktree).recordings.delete(event.toolCallId);
      break;
    case "worktree.closed":
      for (const id of run.folders.keys()) if (isClosed(run, id)) run.folders.delete(id);
      break;
    case "files.unrecorded":
      run.unrecorded.push(event);
      break;
    case "files.changed":
      addChange(run, event);
      break;
    case "changes.applying":
      run.applying.set(event.folder, event);
      break;
    case "changes.merged":
    case "changes.undone":
    case "changes.redone":
      addChange(run, event);
      if (event.type === "changes.merged") markMerged(run, event);
      else markUndone(run, event);
      if (event.folder && run.applying.delete(event.folder)) run.spentStaging.push(event.folder);
      break;
    case "changes.abandoned":
      if (run.applying.delete(event.folder) && !event.keepsFolder) run.spentStaging.push(event.folder);
      break;
  }
}

function addChange(run: MutableRunState, change: Change): void {
  run.changes.push(change);
  const { known } = recordOf(run, folderOf(change));
  for (const { path, after } of transitionsOf(change)) known.set(path, after);
}

/** A merge that follows an undone one brings all of the worktree's work again. */
function markMerged(run: MutableRunState, { seq, agent, files }: EventOf<"changes.merged">): void {
  const earlier = worktreeNamed(run, agent)?.merges.findLast((merge) => merge.seq < seq && merge.files.length > 0);
  if (!run.undone.has(earlier?.seq ?? 0)) return;
  for (const change of run.changes.filter((each) => folderOf(each) === agent))
    for (const { path } of files) run.undone.get(change.seq)?.delete(path);
}

function markUndone(run: MutableRunState, event: EventOf<"changes.undone" | "changes.redone">): void {
  const [meant, except] = [new Set(event.of), new Set(event.except)];
  const changes = run.changes.filter(({ seq }) => meant.has(seq));
  for (const { seq, files } of changes) {
    const taken = files.flatMap(({ path }): [string, number][] => (except.has(path) ? [] : [[path, event.seq]]));
    if (event.type === "changes.undone") run.undone.set(seq, new Map([...taken, ...(run.undone.get(seq) ?? [])]));
    else run.undone.delete(seq);
  }
  if (event.files.length === 0) return;
  // An agent that goes on must not count on work that is gone.
  const authors = new Set(changes.flatMap(authorsOf));
  const deed = event.type === "changes.undone" ? "taken back" : "put back";
  const text = `Changes of yours or of agents below you have been ${deed} in: ${namesOf(event.files.map(({ path }) => path))}`;
  const told = new Set<MutableAgentState>();
  for (const id of authors) for (let agent = run.agents.get(id); agent; agent = agent.parent) told.add(agent);
  for (const { inbox } of told) inbox.push({ id: event.seq, from: "brood", text, followUp: false });
}

const isClosed = (run: MutableRunState, folder: string) => worktreeNamed(run, folder)?.files !== undefined;

function recordOf(run: MutableRunState, id = PERSONS_FOLDER): FolderRecord {
  const folder = run.folders.get(id) ?? { known: new Map(), recordings: new Map() };
  run.folders.set(id, folder);
  return folder;
}

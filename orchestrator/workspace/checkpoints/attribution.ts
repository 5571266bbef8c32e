import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { type Transition, toEventFields, UNKEPT } from "../../../protocol/changes.ts";
import type { Draft, EventOf } from "../../../protocol/events.ts";
import { statsOf } from "../fingerprint.ts";
import { tryTo } from "../try-to.ts";
import { type Folder, fromRoot } from "./folder.ts";
import type { Crash } from "./pulse.ts";

type Recording = EventOf<"recording.opened">;

/** The clock that stamps files is coarser than Node's. */
const CLOCK_TICK_MS = 20;

/** Times are in epoch milliseconds. */
interface Circumstances {
  folder: Folder;
  /** Those that were open while the changes were made. */
  recordings: Recording[];
  lastCheckpointAt: number;
  crash?: Crash;
  /** A command of the person's own ran as well. */
  isPersonAtWork?: boolean;
}

/** One event for each set of authors. A change that no call can have made is the person's, and gets none. */
export function attribute(changes: Transition[], circumstances: Circumstances): Draft<EventOf<"files.changed">>[] {
  const judged = changes.flatMap((change) => {
    const verdict = judge(change, circumstances);
    return verdict ? { change, verdict } : [];
  });
  const groups = Map.groupBy(judged, ({ verdict: { authors, maybePerson, hasLingered } }) =>
    [maybePerson, hasLingered, ...authors.map(({ seq }) => seq)].join(),
  );
  return [...groups.values()].map((group) => {
    const { authors = [], maybePerson = false, hasLingered } = group[0]?.verdict ?? {};
    const theOnly = (ids: string[]) => (!maybePerson && new Set(ids).size === 1 ? (ids[0] ?? null) : null);
    const toolCallId = theOnly(authors.map((author) => author.toolCallId));
    return {
      type: "files.changed",
      agent: theOnly(authors.map((author) => author.agent)),
      toolCallId,
      ...toEventFields(group.map(({ change }) => change)),
      worktree: circumstances.folder.worktree && circumstances.folder.id,
      candidates: toolCallId
        ? undefined
        : authors.map(({ agent, toolCallId, background, wholeFolder }) => ({
            agent,
            toolCallId,
            background: background || (hasLingered && wholeFolder) || undefined,
          })),
      maybePerson: maybePerson || undefined,
    };
  });
}

function judge(change: Transition, circumstances: Circumstances) {
  const { folder, recordings, lastCheckpointAt, crash } = circumstances;
  // Someone has put another folder in its place since the crash, such as a fresh clone.
  const bornAt = crash ? (statsOf(folder.root, ".")?.birthtimeMs ?? 0) : 0;
  if (recordings.every(({ time }) => Date.parse(time) < bornAt)) return undefined;
  const wasIgnored = change.before === UNKEPT;
  const needsTime = wasIgnored || crash !== undefined || recordings.some(({ since }) => since !== undefined);
  const at = needsTime ? changedAt(change, circumstances) : 0;
  if (wasIgnored && at < lastCheckpointAt - CLOCK_TICK_MS) return undefined; // It has only come into view.
  const hadBegun = ({ since = 0 }: Recording) => since <= at;
  const authors = recordings.filter((recording) => hadBegun(recording) || recording.isLate);
  if (authors.length === 0) return undefined;
  const wasInCall = authors.some((author) => !author.background && hadBegun(author)) && at <= (crash?.aliveUntil ?? at);
  // Nobody saves into a worktree.
  const maybePerson = (!wasInCall || circumstances.isPersonAtWork === true) && !folder.worktree;
  return { authors, maybePerson, hasLingered: maybePerson && crash !== undefined && at <= crash.lingeredUntil };
}

/** The latest that it can have been. A file that is gone, or came with a moved folder, has only the times of folders. */
function changedAt({ path, before }: Transition, { folder, lastCheckpointAt, crash }: Circumstances): number {
  const found: (Stats | undefined)[] = [];
  for (let up = fromRoot(folder, path); up !== "."; up = dirname(up))
    if (!tryTo(() => found.push(statsOf(folder.root, up)))) found.push(undefined);
  const [own, ...above] = found;
  if (own && before === UNKEPT) return own.ctimeMs;
  const folders = above.filter((stats) => stats !== undefined);
  const nearest = [own, ...folders].find((stats) => stats && stats.ctimeMs >= lastCheckpointAt - CLOCK_TICK_MS);
  // A move changes only the one time of a folder, unless something was put there afterwards.
  const moved = folders.filter(({ ctimeMs, mtimeMs }) => before === null && (ctimeMs > mtimeMs || crash !== undefined));
  const all = nearest ? [nearest, ...moved] : [own, ...folders, statsOf(folder.root, ".")];
  return Math.max(...all.map((stats) => stats?.ctimeMs ?? 0));
}

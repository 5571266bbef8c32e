import { Diff, Work } from "../components/diff.tsx";
import { sanitize } from "../text.ts";
import { hrefOf, queryOf } from "./address.ts";
import type { ChangesSheet } from "./api.ts";
import { Buttons } from "./controls/controls.tsx";
import { land, merge, redo, undo } from "./controls/of-changes.ts";
import { Loading } from "./frame.tsx";
import { useFeed } from "./use-feed.ts";

/** The diffs of a run or of one agent, and the ways to take them or take them back. */
export function Changes({ run, agent, isLive }: { run: string; agent?: string; isLive: boolean }) {
  const { screen, error } = useFeed<{ changes: ChangesSheet }>(`/runs/${run}/changes${queryOf({ agent })}`);
  if (error) return <p className="empty">The changes cannot be shown: {sanitize(error)}</p>;
  if (!screen) return <Loading />;
  const { own, work, isCut, unmerged, mergeable, hasUndone } = screen.changes;
  const canMerge = agent ? unmerged.includes(agent) : mergeable > 0;
  const isInFolder = own
    ? own.files.length > 0 && !canMerge
    : work.some(({ place, files }) => place === "folder" && files.length > 0);
  const controls = [
    ...(canMerge ? [merge(agent), land(agent)] : []),
    ...(isInFolder && !isLive ? [undo(agent)] : []),
    ...(hasUndone && !isLive ? [redo(agent)] : []),
  ];
  return (
    <section aria-label="Changes">
      <div className="title-row">
        <h2>{agent ? "What it and the agents below it changed" : "Files changed"}</h2>
        <Buttons run={run} controls={controls} label="Merge or undo" />
      </div>
      {isInFolder && isLive && <p className="note">Changes can be undone once the run has ended or is suspended.</p>}
      {own && <Diff diff={own} />}
      {[own ?? [], work].flat().every(({ files }) => files.length === 0) && (
        <p className="empty">No change is on record.</p>
      )}
      {work.map((place) => (
        <div key={`${place.place} ${place.by?.agent}`} className="place">
          <Work work={place} />
          {place.by && unmerged.includes(place.by.agent) && (
            <Buttons
              run={run}
              controls={[merge(place.by.agent), land(place.by.agent)]}
              label={`The work of agent ${place.by.agent}`}
            />
          )}
        </div>
      ))}
      {isCut && (
        <p className="note">
          More work lies in other worktrees. Each agent's page has its changes, and <code>brood report {run}</code> has
          all.
          {unmerged.length > 0 && " Not merged:"}
          {unmerged.map((each) => (
            <a key={each} className="listed" href={hrefOf({ run, agent: each, tab: "changes" })}>
              {each}
            </a>
          ))}
        </p>
      )}
    </section>
  );
}

import { ownerOf } from "../../state/tree.ts";
import { Diff, IgnoredNote, Work } from "../components/diff.tsx";
import { sanitize } from "../text.ts";
import { hrefOf, queryOf } from "./address.ts";
import type { ChangesSheet, RunScreen } from "./api.ts";
import { Buttons } from "./controls/controls.tsx";
import { changeControls } from "./controls/of-changes.ts";
import { Loading } from "./frame.tsx";
import { useAnswer } from "./use-answer.ts";

/** The diffs of a run or of one agent, and the ways to take them or take them back. */
export function Changes({ screen, agent }: { screen: RunScreen; agent?: string }) {
  const { run, status } = screen.summary;
  const path = `/runs/${run}/changes${queryOf({ agent })}`;
  const { value, error } = useAnswer<ChangesSheet>(path, `${screen.changesSeq} ${status}`);
  if (error) return <p className="empty">The changes cannot be shown: {sanitize(error)}</p>;
  if (!value) return <Loading />;
  const { own, places, isCut, offers } = value;
  const isLive = status === "running" || status === "queued";
  const isEmpty = [own ?? [], places.map(({ work }) => work)].flat().every(({ files }) => files.length === 0);
  return (
    <section aria-label="Changes">
      <div className="title-row">
        <h2>{agent ? "What it and the agents below it changed" : "Files changed"}</h2>
        <Buttons
          run={run}
          controls={changeControls(isLive ? { ...offers, undo: false, redo: false } : offers, agent)}
          label="Merge or undo"
        />
      </div>
      {offers.undo && isLive && <p className="note">Changes can be undone once the run has ended or is suspended.</p>}
      {own && offers.redo && (
        <p className="card block">
          {offers.undo ? "Some of these changes" : "These changes"} have been undone, and are not in your files.
        </p>
      )}
      {own && <Diff diff={own} />}
      {isEmpty && <p className="empty">No change is on record.</p>}
      {places.map(({ work, offers }) => (
        <div key={`${work.place} ${work.by?.agent}`} className="place">
          <Work work={work} />
          {work.by && offers && (
            <Buttons
              run={run}
              controls={changeControls(offers, work.by.agent)}
              label={`The work of ${ownerOf(work.by.agent)}`}
            />
          )}
        </div>
      ))}
      {isCut && <More run={run} unmerged={screen.elsewhere.unmerged} />}
      <IgnoredNote />
    </section>
  );
}

function More({ run, unmerged }: { run: string; unmerged: string[] }) {
  return (
    <p className="note">
      More work is not shown. Each agent's screen has its changes, and <code>brood report {run} -o FILE</code> has all.
      {unmerged.length > 0 && " Not merged:"}
      {unmerged.map((agent) => (
        <a key={agent} className="listed" href={hrefOf({ run, agent, tab: "changes" })}>
          {agent}
        </a>
      ))}
    </p>
  );
}

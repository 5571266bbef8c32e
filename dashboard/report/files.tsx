import { isAbsolute } from "node:path";
import { isAtOrBelow } from "../../state/changes.ts";
import type { RunState } from "../../state/state.ts";
import { SHARED_WORKTREE } from "../../state/tree.ts";
import { shownName } from "../../system/text/shown-name.ts";
import { IgnoredNote, Work } from "../components/diff.tsx";
import { AgentLink } from "../components/links.tsx";
import { LongTable } from "../components/long-table.tsx";
import type { WorkSheet } from "../components/sheet.ts";
import { agentNameOf } from "../digest/names.ts";
import { sanitize } from "../text.ts";
import type { ChangedFiles } from "./changed-files.ts";

export interface FilesSheet {
  run: RunState;
  works: WorkSheet[];
  /** Who touched which file, by the journal. */
  touched: ChangedFiles;
}

const pathsIn = (works: WorkSheet[]) => new Set(works.flatMap(({ files }) => files.map(({ path }) => path)));

function pathsWithoutDiff({ works, touched }: FilesSheet): string[] {
  const shown = pathsIn(works);
  return [...touched.byPath.keys()].filter((path) => !shown.has(path)).sort((a, b) => a.localeCompare(b));
}

/** A file that checkpoints cover and no diff has is as it was. */
export function countFiles(files: FilesSheet): number {
  const uncovered = pathsWithoutDiff(files).filter((path) => files.run.predatesCheckpoints || isAbsolute(path));
  return pathsIn(files.works.filter(({ place }) => place !== "undone")).size + uncovered.length;
}

/** In parts, each of which is written before the next is drawn. */
export function* filesSection(files: FilesSheet) {
  const others = pathsWithoutDiff(files);
  if (others.length + pathsIn(files.works).size === 0) yield <p className="dim">None that Brood has on record.</p>;
  for (const work of files.works) {
    const top = work.by?.agent ?? SHARED_WORKTREE;
    yield <Work work={work} authorsOf={(path) => authorsOf(files, path, top)} />;
  }
  if (others.length > 0) yield <WithoutDiff files={files} paths={others} />;
  yield <IgnoredNote />;
}

function WithoutDiff({ files, paths }: { files: FilesSheet; paths: string[] }) {
  const head = (
    <>
      <th>File</th>
      <th>By</th>
    </>
  );
  const rows = paths.map((path) => (
    <tr key={path}>
      <td>
        <code>{shownName(path)}</code>
      </td>
      <td>{authorsOf(files, path)}</td>
    </tr>
  ));
  return (
    <div className="work">
      <h3>With no diff</h3>
      <p className="note">Each is back as it was, or no checkpoint covers it. A link leads to the call.</p>
      <LongTable className="touched" head={head} rows={rows} shown={25} />
    </div>
  );
}

function authorsOf({ run, touched }: FilesSheet, path: string, top = SHARED_WORKTREE) {
  const all = [...(touched.byPath.get(path) ?? [])];
  const lines = all
    .filter(([{ id }]) => top === SHARED_WORKTREE || isAtOrBelow(id, top))
    .map(([agent, { deeds, seq }]) => (
      <div key={agent.id}>
        <AgentLink to={{ ...agentNameOf(run, agent), step: seq }} />{" "}
        <span className="dim">
          {sanitize(Array.from(deeds, ([deed, count]) => (count > 1 ? `${deed} ×${count}` : deed)).join(", "))}
        </span>
      </div>
    ));
  return lines.length > 0 && lines;
}

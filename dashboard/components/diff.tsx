import { memo, type ReactNode } from "react";
import { shownName } from "../../system/text/shown-name.ts";
import { formatNumber, oneLine, plural } from "../text.ts";
import { AgentLink } from "./links.tsx";
import { Patch } from "./patch.tsx";
import type { DiffSheet, FileSheet, WorkSheet } from "./sheet.ts";
import { Plain } from "./text.tsx";

/** Files are unfolded for as long as their patches together are no longer. */
const OPEN_CHARACTERS = 30_000;
const MAX_OPEN_FILE_CHARACTERS = 8000;

interface Props {
  /** Who changed a file, where that is known. */
  authorsOf?(path: string): ReactNode;
}

/** The changes in one place, under its name. */
export const Work = memo(function Work({ work, authorsOf }: Props & { work: WorkSheet }) {
  const { title, by, files, notes, place, command } = work;
  if (files.length + notes.length === 0) return null;
  return (
    <div className={`work is-${place}`}>
      <h3>
        {oneLine(title)}
        {by && (
          <>
            : the work of <AgentLink to={by} />
          </>
        )}
      </h3>
      <p className="note">
        {plural(files.length, "file")} · <code>{command}</code>
      </p>
      <Diff diff={work} authorsOf={authorsOf} isFolded={place !== "folder" && place !== "unmerged"} />
    </div>
  );
});

export function Diff({ diff: { files, notes }, authorsOf, isFolded }: Props & { diff: DiffSheet; isFolded?: boolean }) {
  let room = isFolded ? -1 : OPEN_CHARACTERS;
  return (
    <>
      {files.length > 0 && (
        <div className="card">
          {files.map((file) => {
            const isOpen = file.patch.length <= Math.min(room, MAX_OPEN_FILE_CHARACTERS);
            if (isOpen) room -= file.patch.length;
            return <File key={file.path} file={file} isOpen={isOpen} authors={authorsOf?.(file.path)} />;
          })}
        </div>
      )}
      {notes.map((note) => (
        <Plain key={note} text={note} className="note" />
      ))}
    </>
  );
}

function File({ file, isOpen, authors }: { file: FileSheet; isOpen: boolean; authors?: ReactNode }) {
  const { path, change, added, removed, patch, charactersLeftOut } = file;
  return (
    <details className="file" open={isOpen}>
      <summary>
        <code>{shownName(path)}</code> <span className="dim">{change}</span>{" "}
        {added !== null && (
          <span className="counts">
            <span className="is-succeeded">{`+${added}`}</span> <span className="is-failed">{`-${removed}`}</span>
          </span>
        )}
      </summary>
      {authors && <div className="authors">{authors}</div>}
      {patch ? <Patch patch={patch} /> : <p className="note">Its content is not on record.</p>}
      {charactersLeftOut > 0 && (
        <p className="note">
          {`Not shown: its last ${formatNumber(charactersLeftOut)} characters. `}
          <code>brood diff</code> has them all.
        </p>
      )}
    </details>
  );
}

export const IgnoredNote = () => (
  <p className="note">
    A file that git ignores is listed only if an agent's own write or edit changed it, not a command.
  </p>
);

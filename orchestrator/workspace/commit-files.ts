import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { Closing } from "./closing.ts";
import { statsOf } from "./fingerprint.ts";
import { bytesOf, type Checkout, type Git } from "./git.ts";
import { readNote } from "./notes.ts";
import { Publisher } from "./publisher.ts";
import { ABSENT, differences, objectOf, SUBMODULE } from "./trees.ts";
import { commitWork, sortVisits, visitsOf } from "./work.ts";

/** Commits the work in `tree`, which holds an open worktree's files. It changes no ref and no file. */
export async function commitFiles(git: Git, checkout: Checkout, closing: Closing, tree: string) {
  const { worktree, message, secrets, commands } = closing;
  const { base, personsBase, synced, closed } = worktree;
  const start = await readNote(checkout, "start");
  const head = await objectOf(git, "HEAD");
  const visits = await visitsOf(git);
  const publisher = await Publisher.for(git, personsBase, sortVisits(visits).made, secrets);
  const uncommitted = await differences(git, publisher.head, base);
  const work = await commitWork(git, {
    // The commit of a sync that left markers has the person's uncommitted lines between them.
    squashes: Boolean(synced?.marked.length) && synced?.commit === closed?.commit,
    committed: publisher.head,
    base,
    uncommitted,
    start: start?.commit ?? base,
    head,
    tree,
    visits,
    commands,
    message,
  });
  const changes = await differences(git, base, work.commit);
  const untracked = changes.flatMap(({ path, before, after }) =>
    after.mode === ABSENT && before.mode !== SUBMODULE && isStillThere(checkout, path) ? path : [],
  );
  const added = changes.flatMap(({ path, before }) => (before.mode === ABSENT ? path : []));
  const privateFiles = new Set([...added.filter((path) => isPrivate(checkout, path)), ...(closed?.privateFiles ?? [])]);
  return { ...work, changes, untracked, privateFiles: [...privateFiles], start, head, visits, publisher, uncommitted };
}

function isStillThere({ root }: Checkout, path: string): boolean {
  return path.isWellFormed() && statsOf(root, path)?.isDirectory() === false;
}

/** Git keeps no more of a mode than whether the file is a program. */
function isPrivate({ root }: Checkout, path: string): boolean {
  const stats = lstatSync(bytesOf(join(root, path)), { throwIfNoEntry: false });
  return stats?.isFile() === true && (stats.mode & 0o077) === 0;
}

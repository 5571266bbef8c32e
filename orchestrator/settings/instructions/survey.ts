import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../../../system/paths.ts";
import type { Findings } from "../findings.ts";
import type { Where } from "../paths.ts";
import { nameUnreadIn } from "../unread.ts";
import { report, startingSources } from "./instructions.ts";
import { select } from "./selection.ts";
import { type Source, sourcesInSubfolder } from "./sources.ts";

const MAX_FOLDERS = 20_000;
const NOT_SEARCHED = /^(\.git|\.claude|node_modules)$/;

/** Reads every instruction file that an agent might come upon, which shows `where` each link and import. */
export function surveyInstructions(cwd: string, where: Where, findings: Findings): void {
  survey(startingSources(cwd, where, findings), where, findings);
  surveySubfolders(cwd, where, findings);
}

/** The files that come only when their folder is touched, and those that never do. */
export function surveySubfolders(cwd: string, where: Where, findings: Findings): void {
  visitFolders(where.project, findings, (folder) => {
    if (isWithin(folder, cwd)) return;
    nameUnreadIn(folder, where, findings);
    survey(sourcesInSubfolder(folder, where, findings), where, findings);
  });
}

/** Each folder that may have instructions, the shallowest first. */
export function visitFolders(project: string, findings: Findings, visit: (folder: string) => void): void {
  const queue = [{ folder: project, isLink: false }];
  for (const [index, { folder, isLink }] of queue.entries()) {
    if (index === MAX_FOLDERS) {
      findings.warn(
        `Only ${MAX_FOLDERS} folders were searched for instructions. To allow the links and imports of one beyond them, run \`brood trust\` in it.`,
      );
      return;
    }
    findings.orSkip(folder, () => {
      if (isLink && !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
      const entries = readdirSync(folder, { withFileTypes: true });
      visit(folder);
      for (const entry of isLink || queue.length > MAX_FOLDERS ? [] : entries)
        if ((entry.isDirectory() || entry.isSymbolicLink()) && !NOT_SEARCHED.test(entry.name))
          queue.push({ folder: join(folder, entry.name), isLink: entry.isSymbolicLink() });
    });
  }
}

function survey(sources: Source[], where: Where, findings: Findings): void {
  report(select(sources, { where, findings, mayRead: () => true }), findings);
}

import { isKept, type Transition } from "../../../protocol/changes.ts";
import { namesOf } from "../../../system/text/names.ts";
import { type Folder, fromProject, fromRoot } from "./folder.ts";
import { roundsOf } from "./replay.ts";
import { isInReach } from "./versions.ts";

/**
 * Parts the files whose every version is in the store from the others, of which only the change is known. The `steps`
 * that it returns have paths from the folder's root.
 */
export function keptSteps(folder: Folder, all: Transition[][]): { steps: Transition[][]; unkept: Transition[] } {
  const flat = all.flat();
  const isUsable = ({ path, before, after }: Transition) =>
    isKept(before) && isKept(after) && isInReach(fromRoot(folder, path));
  const lost = new Set(flat.filter((each) => !isUsable(each)).map(({ path }) => path));
  return {
    steps: all.map((step) =>
      step.filter(({ path }) => !lost.has(path)).map((each) => ({ ...each, path: fromRoot(folder, each.path) })),
    ),
    unkept: flat.filter(({ path }) => lost.has(path)),
  };
}

/** What can be applied of these steps, less the files to `leave`. The `odd` ones have names that are not UTF-8. */
export function usableRounds(folder: Folder, all: Transition[][], leave: string[]) {
  const wanted = all.map((step) => step.filter(({ path }) => !leave.includes(path)));
  const { steps, unkept } = keptSteps(folder, wanted);
  const odd = [...new Set(steps.flat().flatMap(({ path }) => (path.isWellFormed() ? [] : fromProject(folder, path))))];
  return { rounds: roundsOf(steps.map((step) => step.filter(({ path }) => path.isWellFormed()))), unkept, odd };
}

export const describeLeave = (paths: string[]) =>
  paths.length > 0 ? [`These conflict with other changes, and stay as they are: ${namesOf(paths)}`] : [];

export function describeUnkept(unkept: { path: string }[]): string[] {
  const names = namesOf([...new Set(unkept.map(({ path }) => path))]);
  const why = "over 32 MB, unreadable, ignored or outside the project before or after, or merged by an older Brood";
  return names ? [`The content of these changed files is not on record, as they were ${why}: ${names}`] : [];
}

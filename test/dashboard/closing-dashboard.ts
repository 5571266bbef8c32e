// The dashboard of a run that ends during a merge. The merge itself ends once there is a file `go`.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { showDashboard } from "../../dashboard/terminal/show.tsx";
import { createStory } from "../support/story.ts";

const story = createStory();
const endRun = story.run({ budget: { tokens: null, cost: null } });
story.create("1", "Fix it", { worktree: { path: "/w", branch: "brood/lead" } });

const view = {
  ...story.view,
  diff: async () => ({ files: [], notes: [] }),
  async merge() {
    endRun();
    while (!existsSync("go")) await sleep(20);
    return { files: [], message: "Merged 1 file\n- a\x1b[2J" };
  },
};
await showDashboard(view, { out: process.stderr, mode: "run", onInterrupt() {} });
process.exit(0);

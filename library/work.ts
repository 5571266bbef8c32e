import type { ChangeControls } from "../protocol/changes.ts";
import { UsageError } from "../system/errors.ts";
import { checkOptions } from "./options.ts";
import type { Run } from "./run.ts";

export function workOf(changes: ChangeControls): Pick<Run, keyof ChangeControls> {
  return {
    async diff(agent) {
      const { files, notes } = await changes.diff({ agent: checkAgent("diff", agent) });
      return {
        patch: Buffer.concat(files.map(({ patch }) => patch)),
        files: files.map(({ patch, ...file }) => file),
        notes,
      };
    },
    async merge(agent, options = {}) {
      checkOptions("merge", options);
      return changes.merge({ ...options, agent: checkAgent("merge", agent) });
    },
    async undo(agent, options = {}) {
      checkOptions("undo", options);
      return changes.undo({ ...options, agent: checkAgent("undo", agent) });
    },
  };
}

/** Options in its place would be passed over, and `undo({ redo: true })` would undo. */
function checkAgent(call: string, agent: unknown): string | undefined {
  if (agent === undefined || typeof agent === "string") return agent;
  throw new UsageError(
    `${call}(): its first argument is an agent's id, such as "1.2", or undefined for the whole run.`,
  );
}

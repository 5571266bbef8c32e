import type { Assignment } from "../protocol/assignment.ts";
import { messageOf } from "../protocol/errors.ts";
import { runAgent } from "./loop.ts";
import type { Supervisor } from "./supervisor.ts";
import { openToolbox, type Toolbox } from "./toolbox.ts";

/** Sets one agent up, runs it, and puts its things away. */
export async function work(assignment: Assignment, supervisor: Supervisor): Promise<{ reusable: boolean }> {
  let toolbox: Toolbox;
  try {
    process.chdir(assignment.cwd);
    toolbox = await openToolbox(assignment, supervisor);
  } catch (error) {
    await supervisor.request("fail", { cause: "setup", message: messageOf(error) });
    return { reusable: false };
  }
  try {
    await runAgent(assignment, toolbox, supervisor);
    return { reusable: toolbox.leavesNothing };
  } finally {
    await toolbox.close();
  }
}

import type { Assignment } from "../protocol/assignment.ts";
import { Failed } from "../protocol/failure.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { runAgent } from "./loop.ts";
import type { Supervisor } from "./supervisor.ts";
import { openToolbox, type Toolbox } from "./toolbox.ts";

/** Sets one agent up, runs it, and puts its things away. */
export async function work(assignment: Assignment, supervisor: Supervisor): Promise<{ reusable: boolean }> {
  const giveUp = async (error: unknown) => {
    await supervisor.rpc(
      "fail",
      error instanceof Failed ? error.failure : { cause: "setup", message: messageOf(error) },
    );
    return { reusable: false };
  };
  let toolbox: Toolbox;
  try {
    process.chdir(assignment.cwd);
    toolbox = await openToolbox(assignment, supervisor);
  } catch (error) {
    return giveUp(error);
  }
  try {
    await runAgent(assignment, toolbox, supervisor);
    return { reusable: toolbox.leavesNothing };
  } catch (error) {
    // A restart would fix neither a hook that has failed nor a request that the supervisor has refused.
    if (error instanceof Failed || error instanceof UsageError) return await giveUp(error);
    throw error;
  } finally {
    await toolbox.close();
  }
}

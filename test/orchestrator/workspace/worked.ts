import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createRunFolder } from "../../../orchestrator/store/folders.ts";
import { RunWriter } from "../../../orchestrator/store/run-writer.ts";
import { Workspace } from "../../../orchestrator/workspace/workspace.ts";
import { createWorld } from "../../support/world.ts";

const FILES = { ".gitignore": "*.env\nmodules/\nnode_modules/\nout\n", "sub/a": "a\n", list: "1\n2\n3\n4\n5\n" };

/**
 * A repository that the script `before` has prepared, and a closed worktree in which `work` was done. Scripts find
 * the agent's branch in $BRANCH, and its leftovers in $KEPT.
 */
export async function worked(before, work, { folder = ".", setUp, secrets = {} } = {}) {
  const world = await createWorld({}, { git: true, files: FILES });
  const writer = RunWriter.create(createRunFolder(world.store, world.cwd));
  onTestFinished(() => writer.close());
  writer.secrets = secrets;
  const env = { ...world.env, BRANCH: `brood/${writer.id}/1`, KEPT: join(writer.paths.kept, "1") };
  const sh = (script, cwd = world.cwd) =>
    execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" });
  sh(before);

  const into = { cwd: join(world.cwd, folder) };
  const plan = { kind: "task", task: "Work" };
  writer.record({ type: "run.started", span: "1", project: world.cwd, cwd: into.cwd, plan, flags: {} });
  const workspace = new Workspace(writer, world.env);
  const planned = (await workspace.snapshot(into)).planFor(writer, "1");
  writer.record({
    type: "agent.created",
    agent: "1",
    task: "Work",
    parent: null,
    parentToolCallId: null,
    worktree: planned,
  });
  const { worktree } = writer.state.agents.get("1");

  /** Resolves to the notes for its parent. */
  async function workOn(script) {
    const { signal } = new AbortController();
    if (worktree.files) writer.record({ type: "agent.continued", agent: "1", parentToolCallId: null, by: null });
    await workspace.open(worktree, signal);
    if (setUp) {
      await workspace.noteSetUp(worktree, "beginSetUp", signal);
      sh(setUp, worktree.cwd);
      await workspace.noteSetUp(worktree, "endSetUp", signal);
    }
    const call = { agent: "1", span: "2", toolCallId: "call", tool: "bash" };
    writer.record({ type: "tool.started", ...call, args: { command: script } });
    sh(script, worktree.cwd);
    writer.record({ type: "tool.ended", ...call, status: "ok", result: "" });
    await writer.written();
    await workspace.close(worktree);
    return worktree.closed.notes.join("\n");
  }

  const merge = async (frozen = []) => (await workspace.merge({ worktrees: [worktree], into, by: "agent", frozen }))[0];
  return { world, sh, worktree, notes: await workOn(work), workOn, merge };
}

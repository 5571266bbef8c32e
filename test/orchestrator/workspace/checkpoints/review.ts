import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { only } from "../../../support/journal.ts";
import { call } from "../../../support/model.ts";
import { createWorld } from "../../../support/world.ts";

export const LINES = "one\n\n\n\n\ntwo\n\n\n\n\nthree\n";

export const edit = (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });

/** Commands meet through files beside the project, which are no changes. */
export const raise = (flag) => `touch "$TMPDIR/${flag}"`;
export const until = (flag) => `until [ -e "$TMPDIR/${flag}" ]; do sleep 0.02; done`;

/** A world with the commands of a review. Each of those must exit 0. */
export async function reviewWorld(script, options) {
  const world = await createWorld(script, options);
  const command =
    (name) =>
    async (...args) => {
      const exit = await world.brood(name, "last", ...args);
      expect(exit.status, exit.stderr).toBe(0);
      return exit;
    };
  return {
    ...world,
    sh: (script) => execFileSync("sh", ["-ec", script], { cwd: world.cwd, env: world.env, encoding: "utf8" }),
    raise: (flag) => world.write(`${world.env.TMPDIR}/${flag}`, ""),
    raised: (flag) => expect.poll(() => world.exists(`${world.env.TMPDIR}/${flag}`)).toBe(true),
    diff: command("diff"),
    undo: command("undo"),
    merge: command("merge"),
    /** The files of a diff, and its notes as one text. */
    async stat(...args) {
      const { files, notes } = JSON.parse((await command("diff")(...args, "--json", "--stat")).stdout);
      return { files: files.map(({ path, change }) => `${change} ${path}`), notes: notes.join("\n") };
    },
    words: (path) => world.read(path).trim().split(/\n+/).join(" "),
  };
}

/** Each `files.changed` as its agent, the tool of its call, and its files. */
export function changesIn(events) {
  const toolOf = (toolCallId) => only(events, "tool.started", { toolCallId })[0]?.tool ?? null;
  return only(events, "files.changed").map(({ agent, toolCallId, files }) =>
    [`${agent} ${toolOf(toolCallId)}:`, ...files.map(({ path, change }) => `${change} ${path}`).sort()].join(" "),
  );
}

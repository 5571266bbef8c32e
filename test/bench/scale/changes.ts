import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { call } from "../../../library/scripted-model.ts";
import { range, withMachine } from "./machine.ts";

const FILES_A_COMMAND = 50;

export const changes = {
  title: "files that a run changed, 50 a command",
  sizes: [1000, 10_000],
  measure(size) {
    const commands = size / FILES_A_COMMAND;
    const reply = ({ turn }) =>
      turn < commands ? call("bash", { command: `sed -i s/old/new/ file-${turn}-*` }) : "Done";
    return withMachine({ reply, settings: { limits: { turns: 2 * commands } } }, async (machine) => {
      const git = (...args) =>
        execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], {
          cwd: machine.cwd,
          encoding: "utf8",
        });
      for (const file of range(size))
        machine.write(
          `file-${file % commands}-${file}`,
          `The old line of file ${file}.\n${"Another line.\n".repeat(100)}`,
        );
      git("init", "--quiet");
      git("add", "--all");
      git("commit", "--quiet", "--message=Start");
      await machine.run(["run", "Change every file"]);

      const diff = await machine.run(["diff"]);
      assert.equal(diff.stdout.match(/^\+The new line/gm).length, size);
      const undo = await machine.run(["undo", "last"]);
      assert.equal(git("status", "--porcelain"), "");
      return { "diff, ms": diff.ms, "diff, peak MB": diff.peakMb, "undo, ms": undo.ms, "undo, peak MB": undo.peakMb };
    });
  },
};

import { join } from "node:path";
import { expect, vi } from "vitest";
import { openTerminal } from "../support/terminal.ts";
import { expectShown } from "./output.ts";

// A page is one test of up to twenty commands, which a busy machine slows several times over.
vi.setConfig({ testTimeout: 300_000 });

/**
 * Goes through a page's steps on a machine. `play` names each step by its first words, in order, and the page supplies
 * the rest. So a step that a page gains, loses or moves fails its test.
 */
export async function follow(steps, machine, play) {
  const left = [...steps];
  const variablesFile = join(machine.folder, "variables");

  function take(kind, start) {
    const step = left.shift();
    expect(`${step?.kind} ${step?.text.slice(0, start.length)}`, "The page's next step").toBe(`${kind} ${start}`);
    return step;
  }

  /** For a command whose end the test does not see, so that the page can show no output of it. */
  function takeUnseen(start) {
    const { text, shows } = take("command", start);
    expect(shows, `Nothing checks the output of ${text}`).toBeUndefined();
    return text;
  }

  await play({
    /** Runs a command to its end, checks its status and what the page shows, and resolves to all that it printed. */
    async run(start, { status = 0, cwd = machine.cwd } = {}) {
      const { text, shows } = take("command", start);
      const script = `exec 2>&1\n${text}\nstatus=$?; env -0 > ${variablesFile}; exit $status`;
      const exit = await machine.spawn(["bash", "-o", "pipefail", "-c", script], { cwd }).exited;
      expect(exit.status, `${text}\n${exit.stdout}`).toBe(status);
      if (shows) expectShown(machine, exit.stdout, shows);
      // What a command exports holds for the next, as in one shell.
      for (const [, name, value] of machine.read(variablesFile).matchAll(/(\w+)=([^\0]*)\0/g))
        if (!["_", "PWD", "SHLVL"].includes(name)) machine.env[name] = value;
      return exit.stdout;
    },
    /** For a command that goes on until it is stopped. */
    start: (start) => machine.spawn(["bash", "-c", `exec ${takeUnseen(start)}`]),
    /** For one that needs a terminal. */
    open: (start) => openTerminal(machine, ["-c", takeUnseen(start)], { program: ["bash"] }),
    skip(start, reason) {
      expect(reason, `Why ${takeUnseen(start)} cannot be run`).toBeTruthy();
    },
    save: (path) => machine.write(path.replace(/^~/, machine.home), take("file", path).content),
    /** Checks the page's next message against a command that the test has run. */
    see({ stdout, stderr, status }, expectedStatus) {
      expectShown(machine, stdout + stderr, take("message", "").text);
      expect(status).toBe(expectedStatus);
    },
  });
  expect(left, "The page has steps that no test takes").toEqual([]);
}

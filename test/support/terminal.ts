import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { signal } from "../../system/processes.ts";
import { BROOD } from "./world.ts";

// The shell outlives a Ctrl-C to record the exit status, and then keeps the screen as the command left it.
const KEEP_SCREEN = 'trap : INT; status=$1; shift; "$@"; echo $? > "$status.new"; mv "$status.new" "$status"; exec cat';

/** Runs `brood ARGS` (or `program ARGS`) of a world in a real terminal: a tmux server of this test's own. */
export function openTerminal(world, args, { columns = 100, rows = 30, env = {}, program = BROOD } = {}) {
  const folder = mkdtempSync(join(world.folder, "tmux-"));
  const statusFile = join(folder, "status");
  const tmux = (...words) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(folder, "socket"), ...words.map(String)], {
      env: { PATH: process.env.PATH, LANG: "C.UTF-8" },
      encoding: "utf8",
    });
  const ask = (format) => tmux("display-message", "-p", `#{${format}}`).trim();

  const variables = Object.entries({ TERM: "xterm-256color", ...world.env, ...env }).map((pair) => pair.join("="));
  const command = ["sh", "-c", KEEP_SCREEN, "sh", statusFile, "env", "-i", ...variables, ...program, ...args];
  tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", world.cwd, ...command);
  let server = Number(ask("pid"));

  const terminal = {
    screen: ({ colours = false } = {}) => tmux("capture-pane", colours ? "-pe" : "-p"),
    /** Waits until the screen holds this text or pattern, and gives the screen. */
    async shows(pattern) {
      let screen = "";
      await expect.poll(() => (screen = terminal.screen())).toMatch(pattern);
      return screen;
    },
    /** Keys by tmux's names: `Down`, `Enter`, `C-c`, `q`. */
    press: (...keys) => tmux("send-keys", ...keys),
    type: (text) => tmux("send-keys", "-l", "--", text),
    resize: (columns, rows) => tmux("resize-window", "-x", columns, "-y", rows),
    /** Stops or restarts its output, as Ctrl-S and Ctrl-Q do outside raw mode. */
    flow(state: "off" | "on") {
      const script = `open my $tty, "+<", $ARGV[0] or die; tcflow(fileno $tty, TCO${state.toUpperCase()}) or die`;
      execFileSync("perl", ["-MPOSIX", "-e", script, ask("pane_tty")]);
    },
    /** Whether it is back on the main screen, with the cursor showing. */
    isRestored: () => ask("alternate_on") === "0" && ask("cursor_flag") === "1",
    /** Counts the bells from now on. */
    listenForBells() {
      const file = join(folder, "output");
      tmux("pipe-pane", `cat > ${file}`);
      return () => (existsSync(file) ? readFileSync(file, "utf8").split("\x07").length - 1 : 0);
    },
    /** Waits for the command's exit status. */
    async exited() {
      await expect.poll(() => existsSync(statusFile)).toBe(true);
      return Number(readFileSync(statusFile, "utf8"));
    },
    /** As when a person closes the window. */
    close() {
      if (server) signal(server, "SIGTERM");
      server = 0;
    },
  };
  onTestFinished(terminal.close);
  return terminal;
}

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { expandTask } from "../../../orchestrator/runs/expand-task.ts";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { loadSettings } from "../../../orchestrator/settings/load.ts";
import { trustProject } from "../../../orchestrator/settings/trust-project.ts";
import { UsageError } from "../../../system/errors.ts";

export const USER = "~/.config/brood/config.yaml";
export const PROJECT = ".brood/config.yaml";
export const LOCAL = { api: "openai-chat", baseUrl: "http://127.0.0.1:1/v1" };

/** A home and a project with these files. A path is from the project or from `~`, and an object is written as JSON. */
export function machine(files = {}, variables = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "brood-settings-")));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [home, project] = [join(root, "home"), join(root, "project")];
  const env = { HOME: home, BROOD_HOME: join(root, "store"), ...variables };
  const path = (name) => (name.startsWith("~") ? join(home, name.slice(1)) : join(project, name));
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(
      path(name),
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  };
  mkdirSync(path(".git"), { recursive: true });
  for (const [name, content] of Object.entries(files)) write(name, content);

  const load = (flags = {}, findings = new Findings()) => loadSettings({ cwd: project, flags, env }, findings);
  return {
    project,
    env,
    path,
    write,
    load,
    expand: async (task) => (await expandTask(task, { cwd: project, flags: {}, env })).task,
    trust: (folder = ".") => trustProject(path(folder), env, new Findings()),
    /** Loads as a run that starts in a subfolder. */
    loadIn: (folder) => loadSettings({ cwd: path(folder), flags: {}, env }),
    /** What `doctor` would list as dropped, as lines. */
    async dropped() {
      const findings = new Findings();
      await load({}, findings);
      return findings.dropped.map(({ source, what }) => `${source}: ${what}`).join("\n");
    },
    /** The message that loading is refused with. */
    async refusal(flags = {}) {
      const error = await load(flags).catch((error) => error);
      expect(error).toBeInstanceOf(UsageError);
      return error.message;
    },
  };
}

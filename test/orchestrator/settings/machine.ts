import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { loadSettings } from "../../../orchestrator/settings/load.ts";
import { expandTask } from "../../../orchestrator/settings/templates.ts";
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
    expand: (task) => expandTask(task, { cwd: project, flags: {}, env }),
    trust: () => trustProject(project, env, new Findings()),
    /** The message that loading is refused with. */
    async refusal(flags = {}) {
      const error = await load(flags).catch((error) => error);
      expect(error).toBeInstanceOf(UsageError);
      return error.message;
    },
  };
}

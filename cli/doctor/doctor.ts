import { plural } from "../../dashboard/text.ts";
import { Findings } from "../../orchestrator/settings/findings.ts";
import { surveySubfolders } from "../../orchestrator/settings/instructions/survey.ts";
import { loadSettings } from "../../orchestrator/settings/load.ts";
import { projectFolder } from "../../orchestrator/settings/project.ts";
import { openProject } from "../../orchestrator/settings/sources.ts";
import { checkTemplates } from "../../orchestrator/settings/templates/check.ts";
import { nameUnread } from "../../orchestrator/settings/unread.ts";
import { readable } from "../../protocol/rules/verdict.ts";
import { redact } from "../../protocol/secrets.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { EXIT } from "../exit.ts";
import { print } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { type Check, ok, problem, warn } from "./check.ts";
import { checkCollectors } from "./collectors.ts";
import { inventory } from "./inventory.ts";
import { checkPrograms, checkStore, checkTemporaryFolder } from "./machine.ts";
import { checkPool } from "./pool.ts";
import { checkProviders } from "./providers.ts";

export async function doctor({ cwd, options: { config } }: Invocation) {
  const { env } = process;
  const where = { project: projectFolder(cwd), env };
  const invocation = { cwd, flags: { config }, env };
  const findings = new Findings();
  const loaded = await loadSettings(invocation, findings).catch((error: unknown) => {
    if (error instanceof UsageError) return error;
    throw error;
  });
  const settings = loaded instanceof UsageError ? undefined : loaded;
  if (settings) {
    const opened = await openProject(invocation);
    checkTemplates(opened.where, findings, readable(settings.rules, opened.where));
    nameUnread(opened.where, findings);
    surveySubfolders(cwd, opened.where, findings);
  }

  const groups = await Promise.all([
    ok("Node", process.version),
    settings ? ok("Settings", `valid, for the project in ${where.project}`) : problem("Settings", messageOf(loaded)),
    [...findings.warnings].map((warning) => warn("Files", warning)),
    (settings?.unapplied ?? []).map((reason) => problem("Rules", reason)),
    Object.values(settings?.unavailableServers ?? {}).map((reason) => problem("MCP", reason)),
    settings ? checkProviders(settings) : warn("Models", "Not checked until the settings are fixed."),
    settings ? checkPrograms(settings, env) : [],
    (settings?.notify ?? []).map(({ name, on }) => ok("Notices", `${name} is told of: ${on.join(", ") || "nothing"}`)),
    checkCollectors(env),
    checkPool(invocation),
    checkStore(cwd, env),
    checkTemporaryFolder(),
  ]);
  const checks = groups.flat();
  const problems = checks.filter(({ level }) => level === "FAULT").length;
  const parts = [inventory(findings, where), lines(checks), problems ? `${plural(problems, "fault")}.` : "No faults."];
  // Nothing above quotes a key, but an address or a server's words might.
  const report = parts.filter(Boolean).join("\n\n");
  await print(redact(report, settings?.secrets ?? {}));
  return problems ? EXIT.failed : EXIT.succeeded;
}

function lines(checks: Check[]): string {
  const width = Math.max(...checks.map(({ subject }) => subject.length));
  return checks
    .map(({ level, subject, text }) => {
      const label = `${level.padEnd(5)}  ${subject.padEnd(width)}  `;
      return label + text.replaceAll("\n", `\n${" ".repeat(label.length)}`);
    })
    .join("\n");
}

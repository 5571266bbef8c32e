import { dirname } from "node:path";
import { readable } from "../../../protocol/rules/verdict.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { checkSource } from "../../settings/admission.ts";
import { loadSettings } from "../../settings/load.ts";
import type { AgentDefinition } from "../../settings/settings.ts";
import { type Invocation, openProject } from "../../settings/sources.ts";
import { shellBanIn } from "../../settings/templates/claude-settings.ts";
import { findCalled } from "../../settings/templates/find.ts";
import { optionsOf } from "../../settings/templates/options.ts";
import { Placeholders } from "../../settings/templates/placeholders.ts";
import { UNUSED_KEYS } from "../../settings/templates/prompt.ts";
import { mentionsOf, untrustedLines } from "../../settings/templates/reach.ts";
import { splitBody } from "../../settings/templates/shell-lines.ts";
import type { Expansion, PromptCall, TaskContext } from "./call.ts";
import { callablesByName } from "./callables.ts";
import { attachFiles } from "./files.ts";
import { applyOptions } from "./options.ts";

/** A run has no id until its task is known, so a process stands for Claude Code's session. */
const SESSION = crypto.randomUUID();
const NOT_RUN = "[This shell line was not run: they are turned off.]";

/** Undefined when the name calls nothing, and the words are a task as they stand. */
export async function expandCall(written: string, args: string, context: TaskContext): Promise<Expansion | undefined> {
  const { cwd, flags, env } = context;
  const { where } = await openProject({ cwd, flags, env });
  const called = findCalled(written, args, where);
  if (!called && !/^mcp__/i.test(written)) return undefined;
  const settings = await loadSettings({ cwd, flags, env });
  if (!called) return { task: await (await import("../mcp-prompt.ts")).expandMcpPrompt(written, args, settings, cwd) };

  const { name, prompt } = called;
  const warnings: string[] = [];
  const call = { ...context, prompt, where, settings, warn: (text: string) => warnings.push(`/${name}: ${text}`) };
  try {
    const { lead, ...applied } = applyOptions(
      optionsOf(prompt, () => {}),
      call,
    );
    if (prompt.fields.text("tools")) call.warn(`Its key tools is not applied: ${UNUSED_KEYS.tools}.`);
    const mayRead = readable([...settings.rules, lead.rules ?? []].flat(), where);
    checkSource(prompt, where, mayRead);
    // What the run would refuse must not let a shell line run first.
    if (applied.flags.settings) await loadSettings({ cwd, flags: { ...flags, ...applied.flags }, env });
    const effort = flags.effort ?? applied.flags.effort ?? lead.effort ?? "default";
    const variables = { ...prompt.variables, CLAUDE_SESSION_ID: SESSION, CLAUDE_EFFORT: effort };
    const body = await fillBody(args, lead, { ...call, prompt: { ...prompt, variables } });
    const heading =
      prompt.kind === "skill" && `Follow the skill "${name}". Its relative paths start at ${dirname(prompt.path)}.`;
    const files = attachFiles(mentionsOf(prompt, where, mayRead), { mayRead, secrets: settings.secrets }, call.warn);
    const task = [heading, body, ...files].filter(Boolean).join("\n\n");
    return { task, ...applied, warnings };
  } catch (error) {
    throw new UsageError(`/${name} (${prompt.path}): ${messageOf(error)}`, { cause: error });
  }
}

export async function firstCallable(names: string[], invocation: Invocation): Promise<string | undefined> {
  const { byName } = callablesByName((await openProject(invocation)).where);
  return names.find((name) => byName.has(name.toLowerCase().replace(/^skill:/, "")));
}

/** The shell lines are found before anything is filled in, so no argument and no output can add one. */
async function fillBody(args: string, lead: AgentDefinition, call: PromptCall): Promise<string> {
  const placeholders = new Placeholders(call.prompt, args);
  const parts = splitBody(call.prompt.body);
  const hasLines = parts.length > 1 && mayRunLines(call);
  const filled = parts.map(({ kind, text }) => {
    if (kind === "text") return placeholders.inText(text);
    return hasLines ? placeholders.inShell(text) : NOT_RUN;
  });
  const lines = filled.filter((part) => typeof part !== "string");
  const outputs = hasLines ? await (await import("./shell-lines.ts")).runLines(lines, lead, call) : [];
  const text = filled.map((part) => (typeof part === "string" ? part : outputs.shift())).join("");
  return `${text}\n\n${placeholders.unused}`.trim();
}

function mayRunLines({ prompt, where, settings, warn }: PromptCall): boolean {
  const ban = shellBanIn(where);
  if (ban) {
    warn(`Its shell lines were not run, because ${ban} sets disableSkillShellExecution.`);
    return false;
  }
  if (settings.toolBound?.includes("bash") === false)
    throw new UsageError(
      `It has shell lines, which ${settings.readOnly ? "--read-only" : "--tools without bash"} does not allow.`,
    );
  const [untrusted] = untrustedLines(prompt, where);
  if (untrusted === undefined) return true;
  throw new UsageError(
    `It would run this project's shell line \`${clipLine(untrusted, 200)}\`. To allow that, run \`brood trust\`.`,
  );
}

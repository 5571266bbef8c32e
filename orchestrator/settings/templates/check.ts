import { messageOf } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
import type { MayRead } from "../admission.ts";
import { Findings } from "../findings.ts";
import { readHooks } from "../hooks/read-hooks.ts";
import type { Where } from "../paths.ts";
import { findSkills } from "../skills.ts";
import { shellBanIn } from "./claude-settings.ts";
import { callables, findTemplates } from "./find.ts";
import { optionsOf } from "./options.ts";
import { surprisesIn } from "./placeholders.ts";
import type { Prompt } from "./prompt.ts";
import { hasUntrustedHooks, mentionsOf, untrustedLines } from "./reach.ts";
import { shellLinesOf } from "./shell-lines.ts";

/** Reads each template and each skill as a call of it would, to name what would not apply. */
export function checkTemplates(where: Where, findings: Findings, mayRead?: MayRead): void {
  // `readSkills` has named what is wrong with the skills' files.
  const [templates, skills] = [findTemplates(where, findings, mayRead), findSkills(where, new Findings(), mayRead)];
  for (const { name, source, read } of templates) {
    const prompt = findings.orSkip("a template", read);
    const hint = prompt?.fields.get("argument-hint");
    findings.find("template", `/${name} ${clipLine(hintOf(hint), 30)}`.trimEnd(), source.path);
    if (prompt) checkPrompt(prompt, where, findings, mayRead);
  }
  const byName = callables(templates, skills, where);
  for (const { name, source, prompt } of skills) {
    if (!prompt) continue;
    const winner = byName.get(name.toLowerCase())?.source.path;
    if (winner !== source.path) findings.drop(source.path, `the call /${name}: ${winner} wins. Use /skill:${name}`);
    checkPrompt(prompt, where, findings, mayRead);
  }
}

/** YAML takes `[file]` for a list. */
const hintOf = (hint: unknown) => (Array.isArray(hint) ? `[${hint.join(", ")}]` : typeof hint === "string" ? hint : "");

function checkPrompt(prompt: Prompt, where: Where, findings: Findings, mayRead?: MayRead): void {
  const drop = (what: string) => findings.drop(prompt.path, what);
  const ban = shellBanIn(where);
  const hasLines = shellLinesOf(prompt.body).length > 0;
  const isWaiting = untrustedLines(prompt, where).length > 0;
  if (hasLines && ban) drop(`its shell lines: ${ban} sets disableSkillShellExecution`);
  else if (isWaiting) drop("any call of it: its shell lines need `brood trust`");
  for (const { mention, problem } of mentionsOf(prompt, where, mayRead)) if (problem) drop(`@${mention}: ${problem}`);
  for (const surprise of surprisesIn(prompt.body)) drop(surprise);
  try {
    const { model, effort, isForked, denied, hooks } = optionsOf(prompt, drop);
    for (const { event, obstacle } of readHooks(hooks ?? {}, drop)) if (obstacle) drop(`a ${event} hook: ${obstacle}`);
    if (hasUntrustedHooks(prompt, hooks, where)) drop("any call of it: its hooks need `brood trust`");
    const forCalls = {
      "shell lines": hasLines,
      model,
      effort,
      context: isForked,
      "disallowed-tools": denied[0],
      hooks,
    };
    const names = Object.entries(forCalls).flatMap(([name, value]) => (value ? name : []));
    if (prompt.kind === "skill" && names.length > 0 && !prompt.fields.isTrue("disable-model-invocation"))
      drop(`for an agent that reads the file by itself, its ${names.join(" and ")}: only your own call applies that`);
  } catch (error) {
    findings.warn(`A call of ${prompt.path} is refused: ${messageOf(error)}`);
  }
}

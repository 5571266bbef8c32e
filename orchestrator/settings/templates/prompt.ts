import { dirname } from "node:path";
import { checkSource, type MayRead } from "../admission.ts";
import { readText } from "../files.ts";
import { type Fields, readOptionalFields } from "../front-matter.ts";
import type { SourceFolder, Where } from "../paths.ts";

/** A template's or a skill's file. Claude Code gives both the same keys and the same syntax. */
export interface Prompt extends SourceFolder {
  kind: "template" | "skill";
  fields: Fields;
  body: string;
  /** Those that are known without a run. */
  variables: Record<string, string>;
}

const APPLIED_KEYS = [
  "name",
  "description",
  "when_to_use",
  "argument-hint",
  "arguments",
  "disable-model-invocation",
  "user-invocable",
  "disallowed-tools",
  "model",
  "effort",
  "context",
  "agent",
  "hooks",
  "shell",
];
/** They are for people, and no program acts on them. */
const DESCRIPTIVE_KEYS = ["license", "compatibility", "metadata", "version", "author"];
/** Each with the reason. */
export const UNUSED_KEYS = {
  "allowed-tools": "it only spares approvals, and Brood asks only where an ask rule says so. To restrict, use --tools",
  tools: "it restricts nothing here, as in Claude Code. To restrict, use disallowed-tools or --tools",
  paths: "a skill is listed whatever files an agent works on",
  background: "to run it in the background, use --detach",
};
export const KEYS = [...APPLIED_KEYS, ...DESCRIPTIVE_KEYS, ...Object.keys(UNUSED_KEYS)];

/** `source` has the path of the file itself. */
export function readPrompt(kind: Prompt["kind"], source: SourceFolder, where: Where, mayRead?: MayRead): Prompt {
  const { path, inline } = source;
  checkSource(source, where, mayRead);
  const { fields, body } = readOptionalFields(inline?.text ?? readText(path), KEYS);
  const variables = {
    CLAUDE_PROJECT_DIR: where.project,
    CLAUDE_SKILL_DIR: dirname(path),
    ...source.package?.variables,
  };
  return { ...source, kind, fields, body, variables };
}

/** A package's name comes first, unless it is there already. */
export function qualified(name: string, { package: from }: SourceFolder): string {
  return from && !name.toLowerCase().startsWith(`${from.name.toLowerCase()}:`) ? `${from.name}:${name}` : name;
}

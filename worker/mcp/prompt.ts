import type { GetPromptResult, Prompt } from "@modelcontextprotocol/client";
import { acceptableName, type McpPromptRequest } from "../../protocol/mcp-server.ts";
import { clipLine } from "../../system/text/clip.ts";
import { formatList } from "../../system/text/list.ts";
import { withinLimit } from "../calls/time-limit.ts";
import { Connection } from "./connection.ts";
import { shownParts } from "./result.ts";

const PROMPT_MS = 45_000;
const MAX_LISTED = 100;
const WORD = /\s*(?:([\w.-]+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))/gy;

/** The text of a server's prompt. What it throws is for the person who typed the prompt's name. */
export async function getPrompt({ name, server, prompt: wanted, args, ...host }: McpPromptRequest): Promise<string> {
  // The mark in their environment finds its processes, and whoever asked blanks the secrets.
  const connection = new Connection(name, server, { ...host, secrets: {}, own() {} });
  try {
    return await withinLimit(PROMPT_MS, async (signal) => {
      const { prompts } = await connection.use(
        async (client) => (client.getServerCapabilities()?.prompts ? client.listPrompts() : { prompts: [] }),
        signal,
      );
      const prompt =
        prompts.find(({ name }) => name === wanted) ??
        prompts.find(({ name }) => acceptableName(name).toLowerCase() === acceptableName(wanted).toLowerCase());
      if (!prompt) throw new Error(listOf(name, prompts));
      const request = { name: prompt.name, arguments: argumentsFor(prompt, args) };
      const text = textOf(await connection.use((client) => client.getPrompt(request), signal));
      if (!text.trim()) throw new Error("The prompt is empty.");
      return prompt.arguments?.length || !args.trim() ? text : `${text}\n\n${args.trim()}`;
    });
  } finally {
    await connection.close();
  }
}

/** By name as `NAME=VALUE`, or else in order. The last takes all that is left, as it was typed. */
export function argumentsFor(prompt: Prompt, typed: string): Record<string, string> {
  const names = prompt.arguments?.map(({ name }) => name) ?? [];
  const values = new Map<string, string>();
  const unnamed: { text: string; value: string }[] = [];
  for (const [text, name, double, single, bare = ""] of typed.matchAll(WORD)) {
    const value = double ?? single ?? bare;
    if (name !== undefined && names.includes(name) && !values.has(name)) values.set(name, value);
    else unnamed.push({ text, value: name === undefined ? value : text.trim() });
  }
  const open = names.filter((name) => !values.has(name));
  if (names.length > 0 && open.length === 0 && unnamed.length > 0)
    throw new Error(`No argument is left for "${clipLine(unnamed[0]?.value ?? "", 60)}". Give: ${usageOf(prompt)}`);
  for (const [index, name] of open.entries()) {
    const [first, ...more] = unnamed.splice(0, index === open.length - 1 ? unnamed.length : 1);
    if (first)
      values.set(
        name,
        more[0]
          ? [first, ...more]
              .map(({ text }) => text)
              .join("")
              .trim()
          : first.value,
      );
  }
  const missing = prompt.arguments?.filter(({ name, required }) => required && !values.has(name)) ?? [];
  if (missing.length > 0)
    throw new Error(`It needs ${missing.map(({ name }) => name).join(" and ")}. Give: ${usageOf(prompt)}`);
  return Object.fromEntries(values);
}

const usageOf = (prompt: Prompt) =>
  (prompt.arguments ?? []).map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(" ");

function listOf(server: string, prompts: Prompt[]): string {
  if (prompts.length === 0) return `The MCP server ${server} has no prompts.`;
  const lines = prompts.map((prompt) => {
    const usage = `/${acceptableName(`mcp__${server}__${prompt.name}`)} ${usageOf(prompt)}`.trim();
    return prompt.description ? `${usage}: ${clipLine(prompt.description, 100)}` : usage;
  });
  return formatList(`Name one of the prompts of the MCP server ${server}`, lines, MAX_LISTED);
}

/** A task is one text, so the turns of a dialogue are labelled in it. */
function textOf({ messages }: GetPromptResult): string {
  const isDialogue = messages.some(({ role }) => role !== "user");
  return messages
    .flatMap(({ role, content }) =>
      shownParts({ content: [content] }).map((part) => {
        if (!("text" in part)) throw new Error("The prompt has an image, and a task can only be text.");
        return isDialogue ? `${role === "user" ? "User" : "Assistant"}: ${part.text}` : part.text;
      }),
    )
    .join("\n\n")
    .toWellFormed();
}

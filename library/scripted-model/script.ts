import { hash, randomUUID } from "node:crypto";

export interface Call {
  tool: string;
  /** A string is sent as it is, so it can be malformed. */
  args: Record<string, unknown> | string;
  /** Default: a new one. */
  id?: string;
}

/** What an agent sent, whichever API carried it. */
export interface Prompt {
  model: string;
  system: string;
  messages: { role: "user" | "assistant" | "tool"; text: string }[];
  /** The names of the tools on offer. */
  tools: string[];
}

export interface ModelRequest extends Prompt {
  /** The message that chose this agent's part of the script. */
  task: string;
  /** How many replies follow the task in this conversation. Compaction lowers it. */
  turn: number;
  /** How often this same conversation has been sent before: 0, unless this is a retry. */
  retries: number;
  /** What the calls of the previous reply returned, in their order. */
  results: string[];
  /** Aborts when the agent stops listening. */
  signal: AbortSignal;
}

type Replier<Reply> = (request: ModelRequest) => Reply | Promise<Reply>;

/** An agent's replies: a list with one for each turn, or a function that gives them all. */
type Role<Reply> = (Reply | Replier<Reply>)[] | Replier<Reply>;

/**
 * Roles by some words of their task, or one role for every agent. The longest key that the first message holds is
 * chosen, so `""` is a default. A later message that begins with a key is a new task, as in a fork or after `send`.
 */
export type ScriptOf<Reply> = Record<string, Role<Reply>> | Role<Reply>;

export interface Answer {
  model: string;
  text: string;
  calls: { id: string; name: string; json: string }[];
  /** `input` includes both cache counts. */
  usage: { input: number; output: number; cachedInput?: number; cacheWrite?: number } | null;
  reasoning?: string;
  /** It ran into the limit on output. */
  cutOff?: boolean;
}

const REMEMBERED_PROMPTS = 100_000;
const CHARACTERS_PER_TOKEN = 4;

/** A reply depends on the conversation and not on the order of requests, so a retry or a restart gets the same one. */
export function playerOf<Reply>(script: ScriptOf<Reply>) {
  const roles = Array.isArray(script) || typeof script === "function" ? { "": script } : script;
  const keys = Object.keys(roles).sort((a, b) => b.length - a.length);
  const timesSent = new Map<string, number>();

  return (prompt: Prompt, signal: AbortSignal) => {
    const digest = hash("sha1", JSON.stringify(prompt.messages));
    const retries = timesSent.get(digest) ?? 0;
    if (timesSent.size === REMEMBERED_PROMPTS) timesSent.clear();
    timesSent.set(digest, retries + 1);

    const { key, task, turn } = findTask(prompt, keys);
    const request: ModelRequest = { ...prompt, task, turn, retries, results: latestResults(prompt), signal };
    const reply = async (): Promise<Reply> => {
      const role = key === undefined ? undefined : roles[key];
      if (!role) throw new Error(`The script has no key that is part of the task "${task.slice(0, 200)}".`);
      const step = Array.isArray(role) ? role[turn] : role;
      if (step === undefined) throw new Error(`The script's list for "${key}" has no reply number ${turn + 1}.`);
      return typeof step === "function" ? (step as Replier<Reply>)(request) : step;
    };
    return { request, reply };
  };
}

export function answerOf(reply: string | Call | (string | Call)[], prompt: Prompt): Answer {
  const parts = [reply].flat();
  const text = parts.filter((part) => typeof part === "string").join("\n");
  const calls = parts
    .filter((part) => typeof part !== "string")
    .map(({ tool, args, id = `call_${randomUUID().slice(0, 13)}` }) => ({
      id,
      name: tool,
      json: typeof args === "string" ? args : JSON.stringify(args),
    }));
  const usage = { input: tokensIn([prompt.system, prompt.messages]), output: tokensIn(parts) };
  return { model: prompt.model, text, calls, usage };
}

const tokensIn = (value: unknown) => Math.ceil(JSON.stringify(value).length / CHARACTERS_PER_TOKEN);

function findTask({ messages }: Prompt, keys: string[]) {
  const opens = (text: string) => keys.find((key) => key !== "" && text.startsWith(key));
  const start = messages.findLastIndex(({ role, text }, index) => index === 0 || (role === "user" && opens(text)));
  const task = messages[start]?.text ?? "";
  return {
    key: start > 0 ? opens(task) : keys.find((key) => task.includes(key)),
    task,
    turn: messages.slice(start).filter(({ role }) => role === "assistant").length,
  };
}

function latestResults({ messages }: Prompt): string[] {
  const sinceReply = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return sinceReply.filter(({ role }) => role === "tool").map(({ text }) => text);
}

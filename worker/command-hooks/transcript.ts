import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Assignment } from "../../protocol/assignment.ts";
import { CLAUDE_TOOL_NAMES } from "../../protocol/command-hooks.ts";
import type { Conversation, Part } from "../../protocol/conversation.ts";
import { redact } from "../../protocol/secrets.ts";
import { toClaude } from "./claude-call.ts";

/** The conversation as a file that hooks can read, one line for each message, as Claude Code keeps it. */
export class Transcript {
  readonly path: string;
  readonly #assignment: Assignment;
  #readers = 0;

  constructor(assignment: Assignment) {
    this.#assignment = assignment;
    this.path = join(assignment.outputFolder, `transcript-${assignment.agent}.jsonl`);
  }

  /** The file is there only while hooks run. */
  async during<Result>(conversation: Conversation, work: () => Promise<Result>): Promise<Result> {
    if (this.#readers === 0) this.#write(conversation);
    this.#readers++;
    try {
      return await work();
    } finally {
      if (--this.#readers === 0) rmSync(this.path, { force: true });
    }
  }

  #write(conversation: Conversation): void {
    const { run: sessionId, secrets } = this.#assignment;
    const line = (role: string, content: unknown) =>
      `${JSON.stringify(redact({ type: role, sessionId, message: { role, content } }, secrets))}\n`;
    const lines = conversation.flatMap((entry) => {
      if (entry.role === "user") return line("user", entry.text);
      const results = Object.entries(entry.results).map(([id, { text, isError = false }]) =>
        line("user", [{ type: "tool_result", tool_use_id: id, content: text, is_error: isError }]),
      );
      return [line("assistant", entry.parts.map(this.#blockOf, this)), ...results];
    });
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    writeFileSync(this.path, lines.join(""), { mode: 0o600 });
  }

  #blockOf(part: Part): object {
    if (part.type === "text") return { type: "text", text: part.text };
    if (part.type === "reasoning") return { type: "thinking", thinking: part.text };
    const [name = part.name] = CLAUDE_TOOL_NAMES.get(part.name) ?? [];
    return { type: "tool_use", id: part.id, name, input: toClaude(part.name, part.args, this.#assignment.cwd) };
  }
}

import type { ToolResult } from "../../../protocol/conversation.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { reportOf } from "./report.ts";

/**
 * A child's end always puts a letter in its caller's inbox, to be delivered as a message. A call that waits for the
 * child takes the letter instead, in the same event as its own result. So an answer arrives exactly once, and the
 * foreground differs from the background only by that wait.
 */
export class Reports {
  readonly #attempt: Attempt;
  /** The open call that has taken each letter. Until that call ends, the letter is still in the inbox. */
  readonly #takers = new Map<number, string>();

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
  }

  /** Waits until these agents have ended, or until the caller is steered. */
  async waitFor(span: string, agents: AgentState[], form: "result" | "message"): Promise<ToolResult> {
    const { agent: caller, waits } = this.#attempt;
    const isSteered = () =>
      caller.inbox.some((letter) => "text" in letter && !letter.followUp && letter.topic !== "job");
    await waits.until(span, () => isSteered() || agents.every(({ ended }) => ended));
    return {
      text: agents.map((agent) => this.#newsOf(agent, span, form)).join("\n\n"),
      isError: agents.every(({ ended }) => ended && ended.status !== "succeeded"),
    };
  }

  /** Forgets the call's letters and returns their ids. */
  takenBy(span: string): number[] | undefined {
    const ids = [...this.#takers].filter(([, taker]) => taker === span).map(([id]) => id);
    for (const id of ids) this.#takers.delete(id);
    return ids.length > 0 ? ids : undefined;
  }

  #newsOf(agent: AgentState, span: string, form: "result" | "message"): string {
    const { agent: caller, run } = this.#attempt;
    const letters = caller.inbox.flatMap((letter) =>
      "ended" in letter && letter.ended.agent === agent.id && !this.#takers.has(letter.id) ? [letter] : [],
    );
    for (const { id } of letters) this.#takers.set(id, span);
    const news = letters.map(({ ended }) => reportOf(run, ended, form));
    if (!agent.ended) {
      news.push(`Agent ${agent.id} goes on in the background: the wait ended because there is a message for you.`);
    } else if (agent.reportsTo !== caller) {
      news.push(reportOf(run, agent.ended, "message"));
    } else if (letters.length === 0) {
      news.push(`Agent ${agent.id} has ended (${agent.ended.status}), and you already have its report.`);
    }
    return news.join("\n\n");
  }
}

import { type Conversation, callsOf } from "../../../protocol/conversation.ts";
import type { Event } from "../../../protocol/events.ts";
import { conversationAfter } from "../../../state/conversation.ts";
import { presentEventsOf } from "../../../state/rewind.ts";
import { messageOf } from "../../../system/errors.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import { parseMarkdown } from "../../settings/instructions/markdown.ts";
import type { InstructionFile, Omission } from "../../settings/instructions/selection.ts";
import type { Source } from "../../settings/instructions/sources.ts";
import { AgentInstructions } from "../agent/instructions.ts";
import { permissionsOf } from "../agent/permissions.ts";
import { whereOf } from "../agent/profile.ts";
import type { Attempt } from "./attempt.ts";
import { tokensIn } from "./estimate.ts";
import type { Notice } from "./output-problems.ts";
import { touchesOf } from "./touched-paths.ts";

/** Of the window: what may come after one reply, and what may come back for folders that were touched before it. */
const SHARE = { latest: 0.3, earlier: 0.1 };
const MAX_PATHS = 5000;

const trackers = new WeakMap<Attempt, InstructionTracker>();

/**
 * The instructions of the subfolders and path rules that an agent has come upon and does not have. They are messages,
 * so the cache of all that is before them holds.
 */
export function dueInstructions(attempt: Attempt, window = Number.POSITIVE_INFINITY): Notice[] {
  const tracker = trackers.get(attempt) ?? new InstructionTracker(attempt);
  trackers.set(attempt, tracker);
  return tracker.take(window).map((text) => ({ topic: "instructions", text }));
}

/** What an agent has is read off its conversation, and so is right after a crash, a fork or a compaction. */
class InstructionTracker {
  readonly #attempt: Attempt;
  readonly #instructions: AgentInstructions;
  /** Since its latest reply, and before that. The most recent is last. */
  #latest = new Set<string>();
  readonly #earlier = new Set<string>();
  #mayLackEarlier = true;
  /** The sources that have been dealt with since the conversation last lost anything. */
  readonly #settled = new Set<string>();

  constructor(attempt: Attempt) {
    const { run, agent, definition, signal } = attempt;
    const { writer, settings } = run;
    const where = whereOf(run, agent);
    const { rules } = permissionsOf(settings, agent, definition);
    this.#attempt = attempt;
    this.#instructions = new AgentInstructions(run, agent, definition, rules, where);

    const touchesIn = touchesOf(agent.id, where, writer.state.started.root ?? where.project);
    const note = (event: Event) => {
      for (const path of touchesIn(event)) addLast(this.#latest, path);
      if (event.type !== "agent.compacted" || event.agent !== agent.id) return;
      this.#settled.clear();
      this.#mayLackEarlier = true;
    };
    const hasPast = agent.model !== undefined || agent.compactable;
    for (const event of hasPast ? this.#events() : []) {
      if (event.type === "model.started" && event.purpose === "reply") this.#age();
      note(event);
    }
    writer.on("event", note);
    signal.addEventListener("abort", () => writer.off("event", note));
  }

  take(window: number): string[] {
    const latest = this.#unsettled(this.#latest);
    for (const { path } of latest) this.#settled.add(path);
    const earlier = this.#mayLackEarlier ? this.#unsettled([...this.#earlier].reverse()) : [];
    this.#mayLackEarlier = false;
    this.#age();
    if (latest.length + earlier.length === 0) return [];

    const { writer } = this.#attempt.run;
    const conversation = conversationAfter(this.#events());
    const told = conversation.flatMap((entry) => (entry.role === "user" && entry.from === "brood" ? entry.text : []));
    const had = new Set([
      ...this.#instructions.atStart().files.map(({ text }) => writer.redact(text)),
      ...told.map((message) => message.slice(message.indexOf("\n\n") + 2)),
      ...seenIn(conversation),
    ]);
    const due = this.#fitting(latest, SHARE.latest * window, had);
    // What does not fit of these comes when its folder is touched again.
    const back = this.#fitting(earlier, SHARE.earlier * window, had);
    const notices = writer.redact(this.#instructions.announce(due.omissions)).filter((text) => !told.includes(text));
    return [...writer.redact([...back.files, ...due.files].map((file) => this.#instructions.quote(file))), ...notices];
  }

  /** Adds what it takes to `had`. */
  #fitting(sources: Source[], tokens: number, had: Set<string>): { files: InstructionFile[]; omissions: Omission[] } {
    const { writer, settings } = this.#attempt.run;
    const { files, omissions } = settings.instructions.onTouch(sources, this.#instructions.mayRead);
    let room = tokens;
    const fits = ({ path, text }: InstructionFile) => {
      if (had.has(writer.redact(text))) return false;
      if (tokensIn(text.length) > room) {
        const message = `${shownName(path)}: It takes too much of the model's window. The agent is told to read it.`;
        omissions.push({ path, message, isFatal: false, isTooLarge: true });
        return false;
      }
      room -= tokensIn(text.length);
      had.add(writer.redact(text));
      return true;
    };
    return { files: files.filter(fits), omissions };
  }

  #unsettled(paths: Iterable<string>): Source[] {
    const { run, agent } = this.#attempt;
    const sourcesAt = run.settings.instructions.finderFor(this.#instructions.cwd);
    const sources = [...paths].flatMap((path) => {
      try {
        return sourcesAt(path);
      } catch (error) {
        const message = `The instructions for ${shownName(path)} cannot be looked up: ${messageOf(error)}`;
        run.writer.warnOnce({ agent: agent.id, message });
        return [];
      }
    });
    return [...new Set(sources)].filter(({ path }) => !this.#settled.has(path));
  }

  #age(): void {
    for (const path of this.#latest) addLast(this.#earlier, path);
    this.#latest = new Set();
  }

  #events(): Iterable<Event> {
    const { run, agent } = this.#attempt;
    return presentEventsOf(agent, run.writer.readEventsOf(agent.id));
  }
}

/** The Markdown files that it has read or written by itself. */
function seenIn(conversation: Conversation): string[] {
  const turns = conversation.filter((entry) => entry.role === "assistant");
  return turns.flatMap((turn) =>
    callsOf(turn).flatMap(({ id, name, args: { path, content } }) => {
      const text = name === "read" ? turn.results[id]?.text : name === "write" && content;
      return typeof text === "string" && /\.md$/i.test(String(path))
        ? parseMarkdown(text.replaceAll("\r\n", "\n")).text
        : [];
    }),
  );
}

function addLast(paths: Set<string>, path: string): void {
  paths.delete(path);
  paths.add(path);
  for (const oldest of paths) {
    if (paths.size <= MAX_PATHS) break;
    paths.delete(oldest);
  }
}

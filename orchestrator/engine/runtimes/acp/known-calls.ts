import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { clipMiddle } from "../../../../system/text/clip.ts";
import { argsOf } from "../external/calls.ts";
import { outputOf } from "./content.ts";
import { essenceOf } from "./essence.ts";
import { printedIn } from "./quirks.ts";

const MAX_CALLS = 10_000;
const MAX_PRINTED_CHARACTERS = 1_000_000;
/**
 * A call's start is recorded once, with its arguments, so it waits for them. But not for long: some agents never
 * give any, and some run a call while they still call it pending.
 */
const WAIT_MS = { forMore: 250, whileRunning: 1000, whilePending: 5000 };

export interface KnownCall extends ToolCallUpdate {
  /** When it was first told of as one that may be running, in epoch milliseconds. */
  since: number;
  /** Whether it was already over by then. */
  isLate: boolean;
  /** The same, or later if its model was still writing its arguments then. */
  beganAt: number;
  printed: string;
  /** When its start must be recorded. Infinite while the model is still writing its arguments. */
  dueAt: number;
  /** The essence of the arguments that its start was recorded with. */
  startedWith?: string;
}

export const isOver = ({ status }: ToolCallUpdate) => status === "completed" || status === "failed";
export const hasArgs = ({ rawInput }: ToolCallUpdate) => Object.keys(argsOf(rawInput)).length > 0;

/** All that is known of each call of one prompt. Updates carry only what has changed. */
export class KnownCalls {
  readonly #calls = new Map<string, KnownCall>();
  readonly #ended = new Set<string>();
  /** The essences of this turn's calls that have ended. */
  #turn: string[] = [];

  /** Those that may be running and whose start is not recorded yet, in the order of their announcements. */
  get waiting(): KnownCall[] {
    return [...this.#calls.values()].filter(({ startedWith, dueAt }) => !startedWith && dueAt < Infinity);
  }

  /** Some agents count their calls from 1 in each turn, so an announcement frees its id. */
  announce(id: string): void {
    this.#ended.delete(id);
  }

  /** Undefined for a call that has ended. */
  update(update: ToolCallUpdate, now: number): KnownCall | undefined {
    const { toolCallId } = update;
    if (this.#ended.has(toolCallId)) return undefined;
    const known = this.#calls.get(toolCallId);
    const changes = Object.entries(update).filter(([, value]) => value !== undefined && value !== null);
    const fields = { ...known, ...Object.fromEntries(changes), toolCallId };
    const printed = (known?.printed ?? "") + printedIn(update);
    const { since, isLate } = known && known.dueAt < Infinity ? known : { since: now, isLate: isOver(fields) };
    const wasBeingWritten = known && !hasArgs(known) && known.status !== "in_progress" && !isOver(fields);
    const call = {
      ...fields,
      since,
      isLate,
      beganAt: wasBeingWritten ? now : Math.max(since, known?.beganAt ?? 0),
      printed: printed.length > MAX_PRINTED_CHARACTERS ? clipMiddle(printed, MAX_PRINTED_CHARACTERS / 2) : printed,
      dueAt: dueAt(fields, now, since),
    };
    if (!known && this.#calls.size >= MAX_CALLS) this.#calls.delete(this.#calls.keys().next().value ?? toolCallId);
    this.#calls.set(toolCallId, call);
    return call;
  }

  /** Returns the call's essence. Only a turn's first call is in the reply, so that also stands for the others. */
  end(call: KnownCall): string {
    const { toolCallId, rawOutput, content, status } = call;
    this.#calls.delete(toolCallId);
    if (this.#ended.size >= MAX_CALLS) this.#ended.delete(this.#ended.values().next().value ?? toolCallId);
    this.#ended.add(toolCallId);
    // A diff may be all that is said of an edit.
    const diffs = content?.filter(({ type }) => type === "diff");
    const result = outputOf({ ...call, rawOutput: undefined }) || rawOutput;
    const essence = essenceOf([inputEssence(call), status, result, diffs], call);
    if (this.#turn.length < MAX_CALLS) this.#turn.push(essence);
    return [...this.#turn, ...this.#calls.values().map(inputEssence)].sort().join();
  }

  endTurn(): void {
    this.#turn = [];
  }
}

export const argsEssence = (call: KnownCall) => essenceOf(argsOf(call.rawInput), call);

function inputEssence(call: KnownCall): string {
  const { name, kind, title, rawInput, locations } = call;
  return essenceOf([name, kind, title, rawInput, locations], call);
}

function dueAt(call: ToolCallUpdate, now: number, since: number): number {
  const after = (ms: number) => Math.min(now + ms, since + WAIT_MS.whilePending);
  if (isOver(call)) return now;
  if (call.status === "in_progress") return hasArgs(call) ? now : after(WAIT_MS.whileRunning);
  if (hasArgs(call)) return after(WAIT_MS.forMore);
  return call.rawInput === undefined ? after(WAIT_MS.whilePending) : Infinity;
}

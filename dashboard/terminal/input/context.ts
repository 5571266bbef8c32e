import type { ChangeControls } from "../../../protocol/changes.ts";
import type { Command } from "../../../protocol/control.ts";
import { isLive } from "../../../state/snapshot.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Conversation } from "../conversation/conversation.ts";
import type { Scene, Ui } from "../scene.ts";
import type { Size } from "../views/layout.ts";
import { type Listing, listingOf } from "../views/rows.ts";

/** What is on the screen. A conversation has no scene before its first message. */
export interface Situation {
  ui: Ui;
  scene?: Scene;
  listing: Listing;
  agent?: AgentState;
  isLive: boolean;
}

/** What keys can do beyond changing the `Ui`. */
export interface Effects extends ChangeControls {
  /** Shows `done` once the command is in the journal. If it is refused, shows why and calls `undo`. */
  command(command: Command, done: string, undo?: () => void): void;
  /** Redraws once `work` is over, with any text that it resolves to as a notice. If it fails, shows why and calls `undo`. */
  report(work: Promise<unknown>, undo?: () => void): void;
  /** With the next frame. */
  redraw(): void;
  /** Gives the terminal to `use`, whose signal aborts when the dashboard closes. */
  lendTerminal(use: (signal: AbortSignal) => Promise<void>): Promise<void>;
  conversation?: Conversation;
  interrupt(): void;
  quit(): void;
}

export type Context = Situation & { effects: Effects; detail?: Size };

export function situationOf(scene: Scene | undefined, ui: Ui): Situation {
  const listing = scene ? listingOf(scene, ui) : { rows: [], index: 0 };
  return { ui, scene, listing, agent: listing.rows[listing.index]?.agent, isLive: scene ? isLive(scene) : false };
}

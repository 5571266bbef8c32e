import type { Model } from "../../../protocol/assignment.ts";

/** What a server says of one model. What it does not say is absent. */
export interface Found extends Partial<Pick<Model, "api" | "contextWindow" | "efforts" | "takesImages">> {
  takesTools?: boolean;
  /** How far the window can be raised by asking. */
  largestWindow?: number;
  /** A sentence on how a person can raise it. */
  advice?: string;
}

/** A model as the settings give it, corrected by what its server says. A server has no more room than it says. */
export function withFound(model: Model, found: Found = {}): Model {
  const window = found.contextWindow ?? model.contextWindow;
  return {
    ...model,
    api: found.api ?? model.api,
    contextWindow: model.isWindowSet ? Math.min(window, model.contextWindow) : window,
    efforts: found.efforts ?? model.efforts,
    takesImages: found.takesImages ?? model.takesImages,
  };
}

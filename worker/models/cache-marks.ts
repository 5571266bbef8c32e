import type { ModelRequest } from "./request.ts";

export const CACHED = { type: "ephemeral" } as const;

/** The system prompt as blocks. The mark ends the part that every agent of the same kind has. */
export function systemBlocksOf({ system, ownSystem = "" }: ModelRequest) {
  const shared = sharedSystemOf({ system, ownSystem });
  const blocks = [
    { type: "text" as const, text: shared, cache_control: CACHED },
    { type: "text" as const, text: system.slice(shared.length) },
  ];
  return blocks.filter(({ text }) => text.trim());
}

export const sharedSystemOf = ({ system, ownSystem = "" }: Pick<ModelRequest, "system" | "ownSystem">) =>
  system.slice(0, system.length - ownSystem.length);

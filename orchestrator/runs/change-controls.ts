import type { ChangeControls } from "../../protocol/changes.ts";
import type { ServiceContext } from "./context.ts";
import { diffRun } from "./review.ts";

/** `isClient` says that an MCP client asks, to which the whole run is one agent. */
export function changeControls(context: ServiceContext, id: string, isClient = false): ChangeControls {
  return {
    diff: (request = {}) => diffRun(context, id, request),
    merge: async (request = {}) => (await import("./apply.ts")).mergeRun(context, id, request, isClient),
    undo: async (request = {}) => (await import("./apply.ts")).undoRun(context, id, request, isClient),
  };
}

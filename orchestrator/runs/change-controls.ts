import type { ChangeControls } from "../../protocol/changes.ts";
import { readRun, type ServiceContext } from "./context.ts";
import { diffOf } from "./review.ts";

/** `isClient` says that an MCP client asks, to which the whole run is one agent. */
export function changeControls(context: ServiceContext, id: string, isClient = false): ChangeControls {
  return {
    diff: async (request = {}) => diffOf(context, (await readRun(context, id)).run, request),
    merge: async (request = {}) => (await import("./apply.ts")).mergeRun(context, id, request, isClient),
    undo: async (request = {}) => (await import("./apply.ts")).undoRun(context, id, request, isClient),
  };
}

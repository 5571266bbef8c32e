import { addAbortListener } from "node:events";
import { type CallToolResult, SdkError } from "@modelcontextprotocol/server";
import type { DelegateArguments } from "../../protocol/delegation.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";
import { follow, type McpCall, progressOf } from "./progress.ts";
import { reportOn, say } from "./report.ts";
import type { Runs } from "./runs.ts";

/** The `delegate` tool: one call, one run. */
export async function delegate(runs: Runs, args: DelegateArguments, call: McpCall): Promise<CallToolResult> {
  const { stored: run, view } = await runs.start(args, traceOf(call));
  const { id } = view;
  const { signal } = call;
  addAbortListener(signal, () => {
    // The SDK also aborts every call when the connection closes, with an error of its own. That run is to be kept.
    if (signal.reason instanceof SdkError) return;
    runs.unreported.delete(id);
    view.command({ action: "abort" }).catch(() => {}); // It may have ended by itself.
  });
  if (args.background) return say(`Agent ${id} works in the background. Get its answer with \`agents\`: wait.`);

  using progress = progressOf(call);
  await follow(run, progress, "start", signal);
  runs.unreported.delete(id);
  return reportOn(run);
}

function traceOf({ _meta = {} }: McpCall): TraceCarrier | undefined {
  const [traceparent, tracestate, baggage] = [_meta.traceparent, _meta.tracestate, _meta.baggage].map((value) =>
    typeof value === "string" ? value : undefined,
  );
  return traceparent ? { traceparent, tracestate, baggage } : undefined;
}

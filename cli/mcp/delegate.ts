import { addAbortListener } from "node:events";
import { type CallToolResult, SdkError } from "@modelcontextprotocol/server";
import type { DelegateArguments } from "../../protocol/delegation.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";
import { follow, type McpCall, progressOf } from "./progress.ts";
import { reportOn, say } from "./report.ts";
import type { McpSession } from "./session.ts";

/** The `delegate` tool: one call, one run. */
export async function delegate(session: McpSession, args: DelegateArguments, call: McpCall): Promise<CallToolResult> {
  const { runs, unreported } = session;
  const { id } = await session.start(args, traceOf(call));
  const { signal } = call;
  addAbortListener(signal, () => {
    // The SDK also aborts every call when the connection closes, with an error of its own. That run is to be kept.
    if (signal.reason instanceof SdkError) return;
    unreported.delete(id);
    runs.command(id, { action: "abort" }).catch(() => {}); // It may have ended by itself.
  });
  if (args.background) return say(`Agent ${id} works in the background. Get its answer with \`agents\`: wait.`);

  using progress = progressOf(call);
  await follow(runs, id, progress, "start", signal);
  unreported.delete(id);
  return reportOn(runs, id);
}

function traceOf({ _meta = {} }: McpCall): TraceCarrier | undefined {
  const [traceparent, tracestate, baggage] = [_meta.traceparent, _meta.tracestate, _meta.baggage].map((value) =>
    typeof value === "string" ? value : undefined,
  );
  return traceparent ? { traceparent, tracestate, baggage } : undefined;
}

import { fault, httpError } from "../../support/model.ts";

const cut = (kind) => (reply) => [...reply, fault(kind)];
const refuse = (status, message, options) => () => httpError(status, message, options);

/**
 * - `share` is its number of cards in the deck: a new process costs far more than a new request.
 * - `needs` are what the run must have or be. Ctrl-C is final for a run that is kept alive, and so is a failure.
 * - `cause` is what Brood must report for the fault to have landed.
 * - `spoil` turns a good reply into the faulty one. Any other fault `hits` a process, with `signal` or else SIGKILL.
 * - A fault with `at` is dealt only to a reply that leads there, and one with `spot` to a reply that can linger there.
 */
export const FAULTS = {
  "worker killed": { share: 12, hits: "worker", cause: "crash" },
  "worker frozen": { share: 4, hits: "worker", cause: "frozen", signal: "SIGSTOP" },
  "supervisor killed": { share: 2, hits: "supervisor" },
  "supervisor and workers killed": { share: 2, hits: "supervisor", withWorkers: true },
  "supervisor killed in a merge": { share: 3, hits: "supervisor", at: "merge" },
  "Ctrl-C in a merge": { share: 1, hits: "supervisor", at: "merge", signal: "SIGINT", needs: ["resumed by hand"] },
  "supervisor killed as a worktree opens or closes": { share: 2, hits: "supervisor", at: "git", needs: ["local"] },
  "Ctrl-C as a worktree opens or closes": {
    share: 1,
    hits: "supervisor",
    at: "git",
    signal: "SIGINT",
    needs: ["resumed by hand"],
  },
  "supervisor killed at an approval": { share: 1, hits: "supervisor", at: "approval" },
  "workflow's process killed": { share: 4, hits: "workflow", needs: ["workflow", "resumed by hand"] },
  "hook killed": { share: 8, hits: "lingerer", spot: "hook", tool: "hook:PreToolUse" },
  "MCP server killed": { share: 8, hits: "lingerer", spot: "server", tool: "mcp__desk__note" },
  "supervisor frozen in a pool": { share: 1, hits: "supervisor", signal: "SIGSTOP", needs: ["pool"] },
  "machine killed with its disk": { share: 2, hits: "machine", needs: ["pool"] },
  "machine frozen": { share: 2, hits: "machine", signal: "SIGSTOP", needs: ["pool"] },
  "`pool work` killed": { share: 1, hits: "pool work", needs: ["pool"] },
  "`pool work` stopped": { share: 1, hits: "pool work", signal: "SIGTERM", needs: ["pool"] },
  "stream reset": { share: 10, cause: "network", spoil: cut("reset") },
  "stream ended early": { share: 8, cause: "network", spoil: cut("end") },
  "error in a stream": { share: 8, cause: "server", spoil: cut("error") },
  "server silent": { share: 4, cause: "stall", spoil: () => fault("silent") },
  "stream stalled": { share: 6, cause: "stall", spoil: cut("stall") },
  "stream only pings": { share: 3, cause: "stall", spoil: cut("pings") },
  "status 429": {
    share: 13,
    cause: "rate_limit",
    spoil: refuse(429, "Slow down", { headers: { "retry-after-ms": 20 } }),
  },
  "status 503": { share: 8, cause: "server", spoil: refuse(503, "Try later") },
  outage: { share: 2, cause: "quota", spoil: refuse(402, "The credit is spent"), needs: ["kept alive"] },
  "context overflow": { share: 12, cause: "overflow", spoil: refuse(400, "The maximum context length is exceeded") },
};

import { utimes } from "node:fs/promises";
import { flushCompileCache } from "node:module";
import { Socket } from "node:net";
import type { Conversation } from "../protocol/conversation.ts";
import type { Supervision } from "../protocol/supervision.ts";
import type { WorkerMethods } from "../protocol/worker-methods.ts";
import { endProcesses, type KnownProcess, marksOf, markVariable } from "../system/processes.ts";
import { dispatch, Peer } from "../system/rpc.ts";
import { Supervisor } from "./supervisor.ts";
import { work } from "./work.ts";

const CHANNEL = 3;
/** Several beats fit in the time that the supervisor allows, so that one late timer is not a frozen worker. */
const BEATS = 4;

const history: Conversation = [];
let commands: KnownProcess[] = [];
let supervisor: Supervisor | undefined;
let endNote: string | undefined;
let marks: ReturnType<typeof marksOf> | undefined;

const methods: WorkerMethods = {
  async work(assignment) {
    marks = ownMarks(assignment.mark);
    commands = [];
    endNote = assignment.endNote;
    const heartbeat = setInterval(() => peer.notify("heartbeat"), assignment.timeouts.heartbeat / BEATS);
    try {
      supervisor = new Supervisor(peer, (command) => commands.push(command));
      assignment.conversation = history.splice(0).concat(assignment.conversation);
      return await work(assignment, supervisor);
    } finally {
      clearInterval(heartbeat);
      flushCompileCache(); // Node would write it at a normal exit, which a worker seldom has.
    }
  },
  takeHistory: (entries) => void history.push(...entries),
  async load({ sandbox, extensions, mcp }) {
    await Promise.all([
      sandbox && Promise.all([import("./sandbox.ts"), import("@anthropic-ai/sandbox-runtime")]),
      extensions && import("./extensions/open.ts"),
      mcp && Promise.all([import("./mcp/servers.ts"), import("./mcp/connection.ts")]),
    ]);
  },
  interrupt: ({ spans }) => supervisor?.interrupt(spans),
  waitForJob: async (request) => supervisor?.jobs?.waitForJob(request),
  readJob: async (request) => supervisor?.jobs?.readJob(request) ?? null,
  killJob: async (request) => supervisor?.jobs?.killJob(request),
  async mcpPrompt(request) {
    marks = ownMarks(request.run);
    process.chdir(request.cwd);
    return (await import("./mcp/prompt.ts")).getPrompt(request);
  },
  async shellLines(request) {
    marks = ownMarks(request.run);
    process.chdir(request.cwd);
    return (await import("./shell-lines/run.ts")).runShellLines(request, (command) => commands.push(command));
  },
  async check({ run, cwd, extension }) {
    marks = ownMarks(run);
    process.chdir(cwd);
    return (await import("./extensions/check.ts")).checkExtension(extension);
  },
};

const ownMarks = (run: string) => marksOf(run, process.env[markVariable(run)]);

const peer = new Peer<Supervision>(new Socket({ fd: CHANNEL }), (method, params) => dispatch(methods, method, params));

// With the supervisor gone nothing can be recorded, so nothing may go on: not this process, and none that it started.
await peer.closed;
process.on("unhandledRejection", () => {}); // Every call to the supervisor now fails.
await endProcesses({ ...marks, known: commands });
if (endNote && commands.length > 0) await utimes(endNote, new Date(), new Date()).catch(() => {});
process.exit();

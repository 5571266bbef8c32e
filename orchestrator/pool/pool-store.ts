import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "../../protocol/control.ts";
import { stopsRun } from "../../protocol/control.ts";
import { UsageError } from "../../system/errors.ts";
import { ABORTED } from "../engine/plans/outcome.ts";
import { reasonFor } from "../engine/suspension.ts";
import { pathsOf } from "../store/folders.ts";
import { RunWriter } from "../store/run-writer.ts";
import { ANSWER_MS, checkSize } from "../store/socket.ts";
import type { RunStore, StoredRun } from "../store/store.ts";
import { claimForPerson, outwaitDeadCommand } from "./claims.ts";
import type { Database } from "./database.ts";
import { fetchFiles } from "./files/fetch-files.ts";
import { Hold } from "./hold.ts";
import { askSupervisor } from "./inbox.ts";
import { listRuns, readStamp } from "./list-runs.ts";
import { Replica, replicaFolder } from "./replica.ts";
import { viewOf } from "./replica-view.ts";
import { describeWait, readersOf, readRow, readSent } from "./run-row.ts";
import { SideFiles } from "./side-files.ts";
import { endUnstarted } from "./unstarted.ts";

type Reading = "list" | "open" | "stampOf" | "pathsOf" | "filesOf";

/** The pool's runs, for a person on any machine. Their supervisors are elsewhere, and the pool is their watchdog. */
export class PoolStore implements Pick<RunStore, Reading | "acquire" | "lock" | "send" | "merge" | "remove"> {
  readonly #database: Database;
  readonly #root: string;
  readonly #open = new Map<string, Set<Replica>>();

  /** `root` is the folder of this machine's replicas. */
  constructor(database: Database, root: string) {
    this.#database = database;
    this.#root = root;
  }

  list(project?: string): Promise<StoredRun[]> {
    return listRuns(this.#database, project);
  }

  async open(id: string) {
    const replica = await Replica.open(this.#database, id, this.#root);
    const all = this.#open.get(id) ?? new Set();
    this.#open.set(id, all.add(replica));
    replica.follow();
    return viewOf(this.#database, replica, () => {
      if (all.delete(replica) && all.size === 0) this.#open.delete(id);
      replica.close();
    });
  }

  async acquire(id: string) {
    await outwaitDeadCommand(this.#database, id);
    const row = await readRow(this.#database, id);
    if (row.seq === 0 && !row.isHeld)
      throw new UsageError(`Run ${id} has not begun. ${describeWait(row) ?? ""}`.trim());
    return row.isHeld || row.isDealing ? undefined : this.#holdStopped(id);
  }

  async lock(id: string) {
    await outwaitDeadCommand(this.#database, id);
    const claim = !(await readRow(this.#database, id)).isDealing && (await claimForPerson(this.#database, id));
    const hold = claim ? new Hold(this.#database, claim) : undefined;
    return hold && (() => hold.release());
  }

  async send(id: string, command: Command): Promise<boolean> {
    checkSize(command);
    const { leaseMs } = await readRow(this.#database, id);
    // If its machine has died, only the lease's end shows that.
    const reply = await askSupervisor(this.#database, id, { method: "command", params: command }, leaseMs + ANSWER_MS);
    const isDone = reply !== undefined || (await this.#stopUnstarted(id, command));
    if (isDone) await this.refresh(id);
    return isDone;
  }

  async merge(id: string) {
    const { isHeld, isDealing, machine, dueInMs } = await readRow(this.#database, id);
    if (!isDealing && (!isHeld || !machine || dueInMs === null)) return null;
    const doing = isHeld && machine ? `is at work on ${machine}` : "waits for a machine";
    return {
      refusal: `Run ${id} ${doing}, so nothing was changed. Wait for it, or first: brood suspend ${id}`,
    };
  }

  stampOf(id: string): Promise<string> {
    return readStamp(this.#database, id);
  }

  async pathsOf(id: string) {
    const paths = pathsOf(replicaFolder(this.#root, await readRow(this.#database, id)));
    await new SideFiles(this.#database, id, paths).fetch();
    return paths;
  }

  async filesOf(id: string) {
    const paths = await this.pathsOf(id);
    await fetchFiles(this.#database, id, paths, { cache: join(this.#root, "cache") });
    return paths;
  }

  async remove(id: string): Promise<void> {
    const { folder } = replicaFolder(this.#root, await readRow(this.#database, id));
    await this.#database.query("DELETE FROM brood.runs WHERE key = $1", [id]);
    await rm(folder, { recursive: true, force: true });
  }

  /** A batch that has been opened meanwhile is its slices'. */
  async #holdStopped(id: string): Promise<RunWriter | undefined> {
    const writer = await this.hold(id);
    const isDealing = writer && !writer.isEmpty && writer.state.plan.kind === "batch" && !writer.state.ended;
    return isDealing ? writer.close().then(() => undefined) : writer;
  }

  /** Also a batch that is open, for whoever is to end it. */
  async hold(id: string): Promise<RunWriter | undefined> {
    const claim = await claimForPerson(this.#database, id);
    if (!claim) return undefined;
    const hold = new Hold(this.#database, claim);
    try {
      const replica = await Replica.fetch(this.#database, id, this.#root);
      return await RunWriter.replicate(replica.run, {
        lost: hold.lost,
        append: (events, writer) => hold.append(events, writer),
        release: (writer) => hold.release(writer).then(() => this.refresh(id)),
      });
    } catch (error) {
      await hold.release();
      throw error;
    }
  }

  /** A stop takes back a start that no machine has made yet. Resolves to whether nothing else is left to do. */
  async #stopUnstarted(id: string, command: Command): Promise<boolean> {
    if (!stopsRun(command)) return false;
    const isAbort = command.action === "abort";
    const { hasRequest, isHeld } = await readRow(this.#database, id);
    const writer = hasRequest && !isHeld && (await this.#holdStopped(id));
    if (!writer) return false;
    try {
      const reason = reasonFor(command.action === "suspend" ? command : {});
      const ending = isAbort && writer.isEmpty ? ABORTED : { status: "suspended" as const, ...reason };
      await endUnstarted(writer, await readSent(this.#database, id), ending);
    } finally {
      await writer.close();
    }
    void this.#database.notify(readersOf(id));
    return !isAbort || writer.state.ended?.status === "aborted";
  }

  /** Whoever has changed a run expects its open views to show that. */
  async refresh(id: string): Promise<void> {
    await Promise.allSettled(Array.from(this.#open.get(id) ?? [], (replica) => replica.pull()));
  }
}

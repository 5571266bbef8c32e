import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { NoticeLog } from "../../orchestrator/runs/notify/notice-log.ts";
import type { NotifierTask, Recipient } from "../../protocol/notice.ts";
import { redact } from "../../protocol/secrets.ts";
import type { Occasion } from "../../state/occasions.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import { stuckOf } from "../../state/stuck.ts";
import { Bursts, type Group } from "./bursts.ts";
import { Outbox } from "./outbox.ts";
import { type Refusal, send } from "./send.ts";
import { noticeOf } from "./words.ts";

/** Hands each occasion to the recipients that are still owed it, and notes what became of it. */
export class Dispatcher {
  readonly #task: NotifierTask;
  readonly #snapshot: () => RunSnapshot;
  readonly #log: NoticeLog;
  readonly #routes: { recipient: Recipient; bursts: Bursts; outbox: Outbox }[];
  readonly #warn: (message: string) => void;
  /** The recipients whose latest notice failed. A broken one is reported once, and not for each notice. */
  readonly #failing = new Set<string>();

  constructor(task: NotifierTask, snapshot: () => RunSnapshot, log: NoticeLog, warn: (message: string) => void) {
    const { recipients, secrets, paths } = task;
    this.#task = task;
    this.#snapshot = snapshot;
    this.#warn = warn;
    this.#log = log;
    const folder = () => (task.inPool ?? snapshot().run.started).cwd;
    // That the run's folder is gone is news that should get out.
    const cwd = () => (existsSync(folder()) ? folder() : dirname(paths.notices));
    this.#routes = recipients.map((recipient) => ({
      recipient,
      bursts: new Bursts(),
      outbox: new Outbox((notice, signal) => send(recipient, notice, { cwd: cwd(), secrets, signal })),
    }));
  }

  dispatch(occasions: Occasion[], { isLast = false } = {}): void {
    const wanting = ({ event }: Occasion) => this.#task.recipients.filter(({ on }) => on.includes(event));
    const owed = occasions.map((each) =>
      this.#log.owedTo(
        each.id,
        wanting(each).map(({ name }) => name),
        { isUrgent: each.event === "asks" && !each.closed },
      ),
    );
    for (const { recipient, bursts, outbox } of this.#routes) {
      const own = occasions.filter((_, index) => owed[index]?.includes(recipient.name));
      for (const group of bursts.group(own, performance.now(), isLast)) {
        const notice = () => {
          const whole = noticeOf(group, this.#snapshot().run);
          return { ...whole, text: redact(whole.text, this.#task.secrets) };
        };
        outbox.add({
          notice,
          matters: () => group.some((each) => matters(each, this.#snapshot())),
          retry: (refusal, isLasting) => this.#retry(group, recipient.name, refusal, isLasting),
          settle: (refusal) => this.#settle(group, recipient.name, refusal),
        });
      }
    }
  }

  async close(mustLeave: () => boolean): Promise<void> {
    this.dispatch([], { isLast: true });
    await Promise.all(
      this.#routes.map(async ({ recipient, outbox }) => {
        // A server says when its trouble will pass. A command that fails or hangs is more likely broken.
        if (this.#task.lingers && "url" in recipient) await outbox.linger(mustLeave);
        await outbox.close();
      }),
    );
  }

  #retry(group: Group, name: string, { why }: Refusal, isLasting: boolean): void {
    for (const { id } of group) this.#log.retry(id, name, why);
    if (isLasting) this.#report(name, `A notice has not been delivered yet, and is still being tried: ${name} ${why}`);
  }

  #settle(group: Group, name: string, refusal?: Refusal): void {
    for (const { id } of group) this.#log.settle(id, name, refusal?.why);
    if (!refusal) this.#failing.delete(name);
    else this.#report(name, `A notice was not delivered: ${name} ${refusal.why}`);
  }

  #report(name: string, message: string): void {
    if (!this.#failing.has(name)) this.#warn(message);
    this.#failing.add(name);
  }
}

function matters(occasion: Occasion, snapshot: RunSnapshot): boolean {
  if (occasion.event === "asks") return !occasion.closed;
  if (occasion.event !== "stuck") return true;
  const agent = snapshot.run.agents.get(occasion.agent);
  return Boolean(agent?.attempt && stuckOf(snapshot, agent));
}

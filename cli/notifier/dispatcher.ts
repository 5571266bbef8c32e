import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { NoticeLog } from "../../orchestrator/runs/notify/notice-log.ts";
import type { NotifierTask, Recipient } from "../../protocol/notice.ts";
import { redact } from "../../protocol/secrets.ts";
import type { Occasion } from "../../state/occasions.ts";
import type { RunState } from "../../state/state.ts";
import { Bursts, type Group } from "./bursts.ts";
import { Outbox } from "./outbox.ts";
import { type Refusal, send } from "./send.ts";
import { noticeOf } from "./words.ts";

/** Hands each occasion to the recipients that are still owed it, and notes what became of it. */
export class Dispatcher {
  readonly #task: NotifierTask;
  readonly #run: RunState;
  readonly #log: NoticeLog;
  readonly #routes: { recipient: Recipient; bursts: Bursts; outbox: Outbox }[];
  readonly #warn: (message: string) => void;
  /** The recipients whose latest notice failed. A broken one is reported once, and not for each notice. */
  readonly #failing = new Set<string>();

  constructor(task: NotifierTask, run: RunState, warn: (message: string) => void) {
    const { recipients, secrets, paths } = task;
    this.#task = task;
    this.#run = run;
    this.#warn = warn;
    this.#log = new NoticeLog(paths.notices);
    // That the run's folder is gone is news that should get out.
    const cwd = () => (existsSync(run.started.cwd) ? run.started.cwd : dirname(paths.notices));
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
      ),
    );
    for (const { recipient, bursts, outbox } of this.#routes) {
      const own = occasions.filter((_, index) => owed[index]?.includes(recipient.name));
      for (const group of bursts.group(own, performance.now(), isLast)) {
        const notice = () => {
          const whole = noticeOf(group, this.#run);
          return { ...whole, text: redact(whole.text, this.#task.secrets) };
        };
        outbox.add({ notice, settle: (refusal) => this.#settle(group, recipient.name, refusal) });
      }
    }
  }

  async close(): Promise<void> {
    this.dispatch([], { isLast: true });
    await Promise.all(this.#routes.map(({ outbox }) => outbox.close()));
  }

  #settle(group: Group, name: string, refusal?: Refusal): void {
    for (const { id } of group) this.#log.settle(id, name, refusal?.why);
    if (!refusal) this.#failing.delete(name);
    else if (!this.#failing.has(name)) {
      this.#failing.add(name);
      this.#warn(`A notice was not delivered: ${name} ${refusal.why}`);
    }
  }
}

import { agents, bash } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { call } from "../../support/model.ts";
import { TreeCrew } from "./tree.ts";

/** Each message and each job's output has one, which nothing else that a model is told holds. */
const MARK = /<(?:note|question|reply|output) [^<>]+>/g;
const CYCLE = 6;

const occurrences = (text, part) => text.split(part).length - 1;

/**
 * The four agents, with a person who steps in. Beside its steps each keeps a to-do list, asks its parent, answers its
 * children, and starts jobs: it waits for some, hears of some by a message, kills some, and leaves the rest running.
 */
export class SteeredCrew extends TreeCrew {
  reply(place, how) {
    const { agent, turn, news } = place;
    const parts = super.reply(place, how);
    const replies = Array.from(news.join("\n").matchAll(/<question ([\d.]+)\/(\d+)>/g), ([, child, asked]) =>
      agents("send", child, `<reply ${child}/${asked}>`),
    );
    // An answer would leave them without one.
    if (parts.length === 1 && replies.length > 0) return [this.says(place, "replies"), ...replies];
    return parts[0].endsWith("runs") ? [...parts, ...replies, ...this.#extras(agent, turn + 1, news)] : parts;
  }

  #extras(agent, turn, news) {
    const name = `${agent}/${turn}`;
    const start = (rest) => bash(`echo ${name} >> $SOAK/jobs; ${rest}`, { background: true });
    const brief = start(`sleep 0.${turn % 4}; printf '<%s>' 'output ${name}'; exit ${turn % 3}`);
    const job = /\bj\d+\b/.exec(news[2] ?? "")?.[0];
    const isOddRound = Math.floor(turn / CYCLE) % 2 === 1;
    const items = ["done", "active", "open"].map((status, index) => ({ text: `Turn ${turn + index}`, status }));
    const byTurn = [
      call("todo", { items }),
      brief,
      job && call("jobs", { action: "wait", job }),
      isOddRound ? start("setsid sleep 600 & sleep 600") : brief,
      isOddRound && job && turn % 5 > 1 && call("jobs", { action: "kill", job }),
      agent !== "1" && call("ask", { to: "parent", question: `<question ${name}>` }),
    ];
    return [byTurn[turn % CYCLE]].filter(Boolean);
  }

  /** The journal says what was sent and what ended. What reached the model, and what ran, is seen from outside. */
  judge(events) {
    super.judge(events);
    const { findings } = this;
    for (const { agent } of only(events, "agent.created")) {
      const own = events.filter((event) => event.agent === agent);
      this.#checkMessages(agent, own);
      for (const start of only(own, "job.started")) findings.add("wrong jobs", ...this.#faultsOfJob(start, own));
    }
    // A crash may come before a job is on record. Its call must then say that the outcome is unknown.
    const doubted = only(events, "tool.ended", { tool: "bash", status: "interrupted" })
      .filter(({ result }) => result.includes("unknown"))
      .map(({ span }) => only(events, "tool.started", { span })[0].args);
    const known = [...only(events, "job.started"), ...doubted].map(({ command }) => command.split(" ")[1]);
    for (const name of this.site.lines("../jobs"))
      if (!known.includes(name)) findings.add("wrong jobs", `${name} ran unrecorded`);
    const count = (type, fields) => only(events, type, fields).length;
    findings.tally({
      "questions to a parent": count("message.queued", { from: "child" }),
      "to-do lists": count("todo.updated"),
      ...Object.fromEntries(
        ["exited", "killed", "stopped", "lost"].map((status) => [`jobs ${status}`, count("job.ended", { status })]),
      ),
    });
  }

  #checkMessages(agent, own) {
    const told = this.witness.toldTo(agent);
    for (const [mark, all] of Map.groupBy(told.match(MARK) ?? [], String))
      this.findings.expectOnce(`${mark} reached ${agent}`, all.length);
    // A question is withdrawn when its asker stops waiting.
    const sent = [...only(own, "agent.interrupted"), ...only(own, "message.queued", { from: "parent" })];
    for (const { text } of sent)
      if (text && !told.includes(text)) this.findings.add("lost steps", `${text} never reached ${agent}`);
  }

  #faultsOfJob({ agent, job, command }, own) {
    const name = command.split(" ")[1];
    const [end, ...more] = only(own, "job.ended", { job });
    if (!end || more.length > 0) return [`job ${job} of ${agent} has ${end ? "several ends" : "no end"}`];
    const told = this.witness.toldTo(agent);
    const runs = this.site.lines("../jobs").filter((each) => each === name).length;
    const heard = occurrences(told, `<output ${name}>`);
    const isLater = only(own, "model.ended", { status: "ok" }).some(
      ({ span }) => only(own, "model.started", { span, purpose: "reply" })[0]?.seq > end.seq,
    );
    const isReported = new RegExp(`Job ${job} \\([^\\n]*\\) was ${end.status}`).test(told);
    return [
      (runs > 1 || (end.status === "exited" && runs === 0)) && `ran ${runs} times`,
      end.status === "exited" && heard !== 1 && `exited, and its output arrived ${heard} times`,
      end.status !== "exited" && isLater && !isReported && `was ${end.status}, and its agent went on untold`,
    ].flatMap((fault) => (fault ? `job ${job} of ${agent} ${fault}` : []));
  }
}

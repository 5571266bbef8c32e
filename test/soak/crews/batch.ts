import { parseLines } from "../../support/journal.ts";
import { landOnBranch } from "./landing.ts";
import { linger, SteppingCrew } from "./stepping.ts";

/** About as many as land on one. A batch that ends short of its goal leaves the rest to another run. */
const FAULTS_A_TASK = 5;
const FIRST_ANSWER_AT = 1;
const STEPS_EACH = 2;
const REFUSAL = "<not yet>";

/** A check may run any number of times. It lingers if the model has left it the name of a file. */
const CHECK = [
  'if file=$(cat "$SOAK/check-$BROOD_TASK" 2>/dev/null) && [ ! -e "$file" ]',
  `then ${linger("$file")}`,
  "fi",
  `grep -q "/${STEPS_EACH} " "$BROOD_TASK/steps" || { echo "<not" "yet>"; exit 1; }`,
].join("; ");

/** A batch of tasks in worktrees. Each answers too early, is sent back by its check, and answers again. */
export class BatchCrew extends SteppingCrew {
  // In a pool each of the four slices has this many.
  #concurrency = this.plan.isInPool ? "1" : "4";
  command = ["batch", "../tasks.txt", "--worktree", "--verify", CHECK, "--concurrency", this.#concurrency];
  #tasks = Array.from({ length: Math.ceil(this.plan.goal / FAULTS_A_TASK) + 1 }, (_, index) => String(index + 1));
  #waiter;

  prepare() {
    this.site.put("../tasks.txt", this.#tasks.map((id) => `${id} is the task\n`).join(""));
    this.site.put("readme", "start\n");
    this.site.commitAll();
    return {};
  }

  /** Where Brood resumes by itself, one `brood wait` sees all the starts, and must still print each line once. */
  startWaiting() {
    this.#waiter = this.site.brood("wait");
  }

  hear(request) {
    const place = super.hear(request);
    const { agent, step, isInDoubt } = place;
    // A supervisor that is killed after the batch's end is not resumed, so nothing would send its last spans.
    const isNearEnd = this.steps.has(this.#tasks.at(-1));
    const isRefused = this.witness.toldTo(agent).includes(REFUSAL);
    if (isInDoubt || step < (isRefused ? STEPS_EACH : FIRST_ANSWER_AT)) return { ...place, isNearEnd };
    return { ...place, isNearEnd, isDone: true, spots: ["check"], leadsTo: isRefused ? "git" : undefined };
  }

  reply(place, how) {
    if (how.lingers === "check") this.site.put(`../check-${place.agent}`, place.lingerFile);
    return place.isDone ? this.answer(place) : this.takeStep(place, how);
  }

  async bringHome() {
    if (this.deck.chance() < 0.5) {
      await landOnBranch(this, this.#tasks);
      return false;
    }
    await this.findings.outputOf(this.site.brood("merge", "last"), "brood merge", "wrong files");
    this.findings.tally({ merges: this.#tasks.length });
    return true;
  }

  async judge(events) {
    super.judge(events);
    const { findings, site } = this;
    const lines = parseLines(
      await findings.outputOf(this.#waiter ?? site.brood("wait"), "brood wait", "wrong results"),
    );
    const ids = lines.map(({ id }) => id);
    findings.add("wrong results", `${ids}` !== `${this.#tasks}` && `the lines are of the tasks ${ids}`);
    for (const line of lines) {
      const { id, status, result } = line;
      const isItsOwn = status === "succeeded" && result.endsWith(`<answer of ${id}>`);
      findings.add("wrong results", !isItsOwn && `a line is ${JSON.stringify(line)}`);
      const isChecked = !isItsOwn || result.includes(`step ${STEPS_EACH},`);
      findings.add("bypassed guards", !isChecked && `task ${id} succeeded with an answer that its check refuses`);
    }
    findings.add("wrong files", site.git("worktree", "list").trim().includes("\n") && "a worktree is left");
    findings.tally({ "tasks of batches": lines.length });
  }
}

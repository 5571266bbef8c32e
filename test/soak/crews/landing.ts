import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../until.ts";

const KILLS = 3;
const CHECK_START_MS = 30_000;
const LATEST_KILL_MS = 300;

/**
 * Lands a batch on a branch, with a command that is killed some time after one of its checks and given again. The branch
 * must then have one commit for each task, in order. It is checked out, so that its files can be judged.
 */
export async function landOnBranch({ site, deck, findings }, tasks) {
  const check = 'echo "$BROOD_TASK" >> "$SOAK/landed"; test -e "$BROOD_TASK/steps"';
  const land = () => site.brood("merge", "last", "--branch", "landed", "--verify", check);
  for (let kills = 0; kills < KILLS; kills++) {
    const [program, checks] = [land(), site.lines("../landed").length];
    await until(() => program.child.exitCode !== null || site.lines("../landed").length > checks, CHECK_START_MS, 10);
    await sleep(deck.chance() * LATEST_KILL_MS);
    program.kill("SIGKILL");
    if ((await program.exited).signal !== "SIGKILL") break;
    deck.landed.push("`merge --branch` killed");
  }
  await findings.outputOf(land(), "brood merge --branch", "wrong files");
  findings.add("wrong files", site.git("status", "--short") !== "" && "landing changed the person's files");
  const subjects = site.git("log", "--reverse", "--format=%s", "HEAD..landed");
  const landed = subjects.match(/^\d+/gm) ?? [];
  findings.add("wrong files", `${landed}` !== `${tasks}` && `the branch has commits for the tasks ${landed}`);
  findings.tally({ "commits landed": landed.length });
  site.git("checkout", "-q", "landed");
}

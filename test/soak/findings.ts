/** Each must stay at 0. */
export const COUNTS = [
  "lost steps",
  "repeated side effects",
  "wrong results",
  "wrong files",
  "wrong diffs",
  "wrong jobs",
  "bypassed guards",
  "broken pauses",
  "orphans",
  "missing spans",
];

/** These do not rest on the run having done all its work. */
const NEVER_EXCUSED = ["repeated side effects", "bypassed guards", "broken pauses", "orphans"];

/** What went wrong in one run, and how much it did. */
export class Findings {
  all = [];
  totals = new Map();
  /** Why the run is set aside, if it is. */
  excuse;
  #isClosed = false;

  /** Leaves out a text that is `false`, so that a check can be written as `isWrong && text`. */
  add(count, ...texts) {
    if (!COUNTS.includes(count)) throw new Error(`There is no count "${count}"`);
    if (this.#isClosed) return;
    for (const text of texts)
      if (text && !this.all.some((each) => each.count === count && each.text === text)) this.all.push({ count, text });
  }

  expectOnce(what, times) {
    if (times !== 1) this.add(times === 0 ? "lost steps" : "repeated side effects", `${what} ${times} times`);
  }

  /** Resolves to the output of a command that must succeed. */
  async outputOf(program, name, count) {
    const { status, stdout, stderr } = await program.exited;
    this.add(count, status !== 0 && `${name} failed: ${stderr.slice(-500)}`);
    return stdout;
  }

  tally(amounts) {
    for (const [name, amount] of Object.entries(amounts))
      this.totals.set(name, (this.totals.get(name) ?? 0) + Number(amount));
  }

  /** What follows is the soak's own doing, as it kills what is left of the run. */
  close() {
    this.#isClosed = true;
  }

  setAside(excuse) {
    this.excuse = excuse;
    this.all = this.all.filter(({ count }) => NEVER_EXCUSED.includes(count));
  }
}

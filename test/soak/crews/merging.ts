import { appendFileSync, globSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { agents, bash, delegate, write } from "../../support/calls.ts";
import { call } from "../../support/model.ts";
import { Crew } from "./crew.ts";
import { nextTurnOf } from "./witness.ts";

const SAVE_EVERY_MS = 700;
/** On a busy machine, more could spoil each of a merge's four tries, and it would rightly be refused. */
const MAX_SAVES_IN_A_ROW = 3;
/** So many that a kill often falls between two of a merge's files. */
const BULK = 40;
const SLOTS = [0, 1];
const GAP = ".\n".repeat(8);

const shared = (slots, saves) =>
  `mine\n${GAP}${slots.map((ids, slot) => `slot ${slot}:${ids}\n${GAP}`).join("")}${saves}`;
const slotOf = (id) => (Number(id.slice(2)) - 1) % SLOTS.length;

/**
 * The model of a lead that sends two children into worktrees and merges them, over and over, and the person in whose
 * repository that happens. The person has uncommitted, untracked, ignored and private files, and keeps saving one that
 * every merge changes.
 */
export class MergingCrew extends Crew {
  isInteractive = true;
  #untouched;
  #saving;
  #saves = "";
  #savesSinceRequest = 0;
  #merged = new Set();

  prepare() {
    const { site } = this;
    site.put(".gitignore", "out/\n");
    site.put("shared", shared(["", ""], "").replace("mine", "committed"), 0o600);
    for (const slot of SLOTS) for (let n = 0; n < BULK; n++) site.put(`bulk-${slot}/${n}`, "start");
    site.commitAll();
    site.put("shared", shared(["", ""], ""));
    site.put("draft", "untracked");
    site.put("out/mine", "ignored");
    this.#untouched = this.#indexAndHead();
    return { permissions: { ask: ["write(work/**)"] } };
  }

  begin() {
    this.#saving = setInterval(() => this.#save(), SAVE_EVERY_MS);
  }

  end() {
    clearInterval(this.#saving);
  }

  hear(request) {
    this.#savesSinceRequest = 0;
    const { agent, turn, news: results } = super.hear(request);
    const isInDoubt = results.some((text) => text.includes("interrupted"));
    if (agent !== "1") {
      const isDone = turn > 0 && !isInDoubt;
      if (isDone && results.at(-1) !== "finished") this.#lose(`${agent} was told: ${results}`);
      return { agent, turn, isInDoubt, leadsTo: isDone ? "git" : "approval" };
    }
    for (const [index, id] of this.#childrenOf(turn).entries()) {
      const expected = turn % 2 === 1 ? `out/${id}` : `Merged agent ${id} `;
      if (!results[index]?.includes(expected)) this.#lose(`the lead was told of ${id}: ${results[index]}`);
      if (turn % 2 === 0) this.#merged.add(id);
    }
    return { agent, turn, leadsTo: turn % 2 === 1 ? "merge" : "git" };
  }

  reply({ agent, turn, isInDoubt, leadsTo }, { isOver }) {
    const says = nextTurnOf({ agent, turn });
    if (agent === "1") {
      const children = this.#childrenOf(turn + 1);
      if (leadsTo === "merge") return [says, ...children.map((id) => agents("merge", id))];
      return isOver ? [says] : [says, ...children.map((id) => delegate(id, { isolation: "worktree" }))];
    }
    if (leadsTo === "git") return [says];
    const [slot, own] = [`slot ${slotOf(agent)}:`, `work/${agent}`];
    return [
      says,
      // As Brood asks, it looks before it repeats what has an unknown outcome.
      isInDoubt
        ? bash(`rm -f ${own}; grep -q '<${agent}>' shared || sed -i 's/${slot}/&<${agent}>/' shared`)
        : call("edit", { path: "shared", edits: [{ oldText: slot, newText: `${slot}<${agent}>` }] }),
      write(own, agent),
      bash(`mkdir -p out && cp ${own} out && tee bulk-${slotOf(agent)}/* < ${own} > /dev/null && printf finished`),
    ];
  }

  #save() {
    if (++this.#savesSinceRequest > MAX_SAVES_IN_A_ROW) return;
    const line = `save ${this.#saves.split("\n").length}\n`;
    appendFileSync(join(this.site.project, "shared"), line);
    this.#saves += line;
  }

  addSaves(folder) {
    appendFileSync(join(folder, "shared"), this.#saves);
  }

  /** Between a supervisor's end and the resume. */
  lookAfter(fault) {
    const files = this.#files();
    const bulk = SLOTS.map((slot) => new Set(Array.from({ length: BULK }, (_, n) => files[`bulk-${slot}/${n}`])));
    if (bulk.some((texts) => texts.has(undefined))) this.#lose(`a file was missing after: ${fault}`);
    if (!files.shared?.startsWith("mine\n")) this.#lose(`the person's edit was missing after: ${fault}`);
    if (!bulk.some((texts) => texts.size > 1)) return;
    this.findings.tally({ "merges that a kill left half made until the resume": 1 });
    if (fault.startsWith("Ctrl-C")) this.#lose(`a merge was half made after: ${fault}`);
  }

  judge() {
    const ids = [...this.#merged];
    const bySlot = SLOTS.map((slot) => ids.filter((id) => slotOf(id) === slot).reverse());
    const expected = {
      ".gitignore": "out/\n",
      draft: "untracked",
      "out/mine": "ignored",
      shared: shared(
        bySlot.map((ids) => ids.map((id) => `<${id}>`).join("")),
        this.#saves,
      ),
      ...Object.fromEntries(ids.map((id) => [`work/${id}`, id])),
    };
    for (const slot of SLOTS) for (let n = 0; n < BULK; n++) expected[`bulk-${slot}/${n}`] = bySlot[slot][0] ?? "start";
    const files = this.#files();
    const kept = globSync("runs/*/kept/*/out/*", { cwd: this.site.store });
    this.findings.add(
      "wrong files",
      ...Object.keys({ ...expected, ...files }).flatMap((path) =>
        files[path] === expected[path] ? [] : `${path} holds ${JSON.stringify(files[path])}`,
      ),
      ...ids.flatMap((id) => (kept.some((path) => path.endsWith(`/${id}/out/${id}`)) ? [] : `out/${id} was not kept`)),
      (lstatSync(join(this.site.project, "shared")).mode & 0o777) !== 0o600 && "shared is no longer private",
      this.#indexAndHead() !== this.#untouched && "the index or HEAD changed",
      this.site.git("rev-list", "--objects", "--branches").includes("draft") && "a branch has the untracked file",
      this.site.git("worktree", "list").trim().includes("\n") && "a worktree is left",
    );
    this.findings.tally({ merges: ids.length });
  }

  #lose(text) {
    this.findings.add("lost steps", text);
  }

  #indexAndHead() {
    return this.site.git("ls-files", "--stage") + this.site.git("rev-parse", "HEAD");
  }

  /** The two that the lead's reply number `turn` starts or merges. */
  #childrenOf(turn) {
    return turn === 0 ? [] : SLOTS.map((slot) => `1.${SLOTS.length * (Math.ceil(turn / 2) - 1) + slot + 1}`);
  }

  #files() {
    const paths = readdirSync(this.site.project, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => relative(this.site.project, join(parentPath, name)))
      .filter((path) => !path.startsWith(".git/"));
    return Object.fromEntries(paths.map((path) => [path, readFileSync(join(this.site.project, path), "utf8")]));
  }
}

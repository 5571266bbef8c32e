import { execFileSync } from "node:child_process";
import { appendFileSync, globSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { agents, bash, delegate, write } from "../support/calls.ts";
import { call } from "../support/model.ts";

/** So many that a kill often falls between two of a merge's files. */
/** On a busy machine, more could spoil each of a merge's four tries, and it would rightly be refused. */
const MAX_SAVES_IN_A_ROW = 3;
const BULK = 40;
const SLOTS = [0, 1];
const GAP = ".\n".repeat(8);

const shared = (slots, saves) =>
  `mine\n${GAP}${slots.map((ids, slot) => `slot ${slot}:${ids}\n${GAP}`).join("")}${saves}`;
const slotOf = (id) => (Number(id.slice(2)) - 1) % SLOTS.length;

/**
 * The model of a lead that sends two children into worktrees and merges them, over and over, and the person in whose
 * repository that happens. The person has uncommitted, untracked, ignored and private files, and keeps saving one that
 * every merge changes. Like `Crew`, it finds its place from the conversation alone.
 */
export class MergingCrew {
  isInteractive = true;
  settings = { permissions: { ask: ["write(work/**)"] }, limits: { turns: 1000, agents: 1000 } };
  /** Kills after which some of a merge's files were old and some new. */
  halfMade = 0;
  #project;
  #store;
  #git;
  #untouched;
  #saves = "";
  #savesSinceRequest = 0;
  #merged = new Set();
  #faults = [];

  constructor(folder, store) {
    this.#project = folder;
    this.#store = store;
    const put = (path, text, mode) => {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text, { mode });
    };
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=P", "-c", "user.email=p@example.com", ...args], { cwd: folder });
    put(".gitignore", "out/\n");
    put("shared", shared(["", ""], "").replace("mine", "committed"), 0o600);
    for (const slot of SLOTS) for (let n = 0; n < BULK; n++) put(`bulk-${slot}/${n}`, "start");
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "Start"],
    ])
      git(...args);
    put("shared", shared(["", ""], ""));
    put("draft", "untracked");
    put("out/mine", "ignored");
  }

  /** `user` has the options that start a program as the folder's owner. */
  begin(user) {
    const env = { PATH: process.env.PATH };
    this.#git = (...args) => execFileSync("git", args, { cwd: this.#project, env, encoding: "utf8", ...user });
    this.#untouched = this.#git("ls-files", "--stage") + this.#git("rev-parse", "HEAD");
  }

  hear({ messages }) {
    this.#savesSinceRequest = 0;
    const agent = /^[\d.]+/.exec(messages[0].text)[0];
    const latest = messages.findLastIndex(({ role }) => role === "assistant");
    const turn = Number(/^Turn (\d+)/.exec(messages[latest]?.text)?.[1] ?? 0);
    const results = turn === 0 ? [] : messages.slice(latest + 1).map(({ text }) => text);
    const isInDoubt = results.some((text) => text.includes("interrupted"));
    if (agent !== "1") {
      const isDone = turn > 0 && !isInDoubt;
      if (isDone && results.at(-1) !== "finished") this.#faults.push(`${agent} was told: ${results}`);
      return { agent, turn, isInDoubt, leadsTo: isDone ? "git" : "approval" };
    }
    for (const [index, id] of this.#childrenOf(turn).entries()) {
      const expected = turn % 2 === 1 ? `out/${id}` : `Merged agent ${id} `;
      if (!results[index]?.includes(expected)) this.#faults.push(`the lead was told of ${id}: ${results[index]}`);
      if (turn % 2 === 0) this.#merged.add(id);
    }
    return { agent, turn, leadsTo: turn % 2 === 1 ? "merge" : "git" };
  }

  reply({ agent, turn, isInDoubt, leadsTo }, { isOver }) {
    const says = `Turn ${turn + 1}`;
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

  lingererOf = () => "none";
  written = () => [];

  save() {
    if (++this.#savesSinceRequest > MAX_SAVES_IN_A_ROW) return;
    const line = `save ${this.#saves.split("\n").length}\n`;
    appendFileSync(join(this.#project, "shared"), line);
    this.#saves += line;
  }

  addSaves(folder) {
    appendFileSync(join(folder, "shared"), this.#saves);
  }

  /** Between a supervisor's end and the resume. */
  lookAfter(fault) {
    const files = this.#files();
    const bulk = SLOTS.map((slot) => new Set(Array.from({ length: BULK }, (_, n) => files[`bulk-${slot}/${n}`])));
    if (bulk.some((texts) => texts.has(undefined))) this.#faults.push(`a file was missing after: ${fault}`);
    if (!files.shared?.startsWith("mine\n")) this.#faults.push(`the person's edit was missing after: ${fault}`);
    if (!bulk.some((texts) => texts.size > 1)) return;
    this.halfMade++;
    if (fault.startsWith("Ctrl-C")) this.#faults.push(`a merge was half made after: ${fault}`);
  }

  verdict() {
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
    const kept = globSync("runs/*/kept/*/out/*", { cwd: this.#store });
    const wrongFiles = [
      ...Object.keys({ ...expected, ...files }).flatMap((path) =>
        files[path] === expected[path] ? [] : `${path} holds ${JSON.stringify(files[path])}`,
      ),
      ...ids.flatMap((id) => (kept.some((path) => path.endsWith(`/${id}/out/${id}`)) ? [] : `out/${id} was not kept`)),
      (lstatSync(join(this.#project, "shared")).mode & 0o777) !== 0o600 && "shared is no longer private",
      this.#git("ls-files", "--stage") + this.#git("rev-parse", "HEAD") !== this.#untouched &&
        "the index or HEAD changed",
      this.#git("rev-list", "--objects", "--branches").includes("draft") && "a branch has the untracked file",
      this.#git("worktree", "list").trim().includes("\n") && "a worktree is left",
    ];
    return {
      lost: [...new Set(this.#faults)],
      repeated: [],
      wrongFiles: wrongFiles.filter(Boolean),
      merges: ids.length,
    };
  }

  /** The two that the lead's reply number `turn` starts or merges. */
  #childrenOf(turn) {
    return turn === 0 ? [] : SLOTS.map((slot) => `1.${SLOTS.length * (Math.ceil(turn / 2) - 1) + slot + 1}`);
  }

  #files() {
    const paths = readdirSync(this.#project, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => relative(this.#project, join(parentPath, name)))
      .filter((path) => !path.startsWith(".git/"));
    return Object.fromEntries(paths.map((path) => [path, readFileSync(join(this.#project, path), "utf8")]));
  }
}

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { createRunFolder } from "../../../../orchestrator/store/folders.ts";
import { RunWriter } from "../../../../orchestrator/store/run-writer.ts";
import { Workspace } from "../../../../orchestrator/workspace/workspace.ts";

// Random runs in a real folder. A folder is a map from paths to "MODE BYTES" or "link TARGET".

export const AGENTS = ["1", "1.1", "2"];
/** Few, so that files and folders often collide. */
const NAMES = ["a b", "-x", ":c", "*", "q\"'\\", "n\nl\t", "é日"];
/** Texts in which each author has a line. Agents move them about, so they are found by their first line. */
const TEXTS = ["-text", "a b/:text é", "*/n\nl\t/text"];
const OWN = ["own *", "own\n/-1", "own\n/é"];
const IGNORED = "ignored";
const isForCommands = (path) => !/^(own|\.gitignore$|ignored$)/.test(path);

const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const listOf = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: "max" });
const kind = (name, fields) => fc.record({ kind: fc.constant(name), ...fields }, { noNullPrototype: true });

const agent = fc.constantFrom(...AGENTS);
const path = listOf(fc.constantFrom(...NAMES), 1, 2).map((names) => names.join("/"));
/** A number stands for something that is there by then. */
const existing = fc.nat(99);
const place = fc.oneof(path, existing);
const text = fc.constantFrom(0, 0, 0, 1, 1, 2);
/** Many have one size, since git takes a file with the same size and time for unchanged. */
const bytes = fc.constantFrom(
  "",
  "1\n",
  "2\n",
  "3\r\n4\r\n",
  "3\n4\r\n",
  "no end",
  "\0\x01\xff",
  "\0\x02\xff",
  "\xe9\n",
);
const mode = fc.constantFrom("644", "755", "600");
const target = fc.constantFrom("nowhere", "a b", "../*", "n\nl\t", ".");
const entry = weighted([4, fc.tuple(mode, bytes)], [1, fc.tuple(fc.constant("link"), target)]).map((parts) =>
  parts.join(" "),
);

const line = kind("line", { text });
const deed = weighted(
  [3, kind("write", { at: place, bytes })],
  [3, line],
  [2, kind("remove", { at: existing })],
  [3, kind("move", { at: existing, to: place })],
  [2, kind("moveText", { text, to: path })],
  [2, kind("chmod", { at: existing, mode })],
  [3, kind("link", { at: weighted([1, path], [2, existing]), target })],
  [1, kind("nest", { at: existing, bytes })],
);
const command = kind("command", { agent, deeds: listOf(deed, 1, 4) });
const edit = kind("edit", {
  agent,
  deed: fc.oneof(line, kind("write", { at: weighted([3, place], [3, fc.constant(IGNORED)]), bytes })),
});
const overlap = kind("overlap", {
  first: command,
  second: fc.oneof(command, edit),
  meanwhile: deed,
  endsFirst: fc.boolean(),
});
const save = weighted(
  [8, kind("saveLine", { text })],
  [3, kind("saveOwn", { at: fc.constantFrom(...OWN), entry: fc.option(entry) })],
  [1, kind("saveAnywhere", { deed })],
);
const call = weighted([3, command], [2, edit], [2, overlap]);
const saveBetweenEdits = fc
  .tuple(text, agent, agent, listOf(path, 0, 1))
  .map(([text, first, second, moves]) => [
    { kind: "edit", agent: first, deed: { kind: "line", text } },
    ...moves.map((to) => ({ kind: "command", agent: first, deeds: [{ kind: "moveText", text, to }] })),
    { kind: "saveLine", text },
    { kind: "command", agent: second, deeds: [{ kind: "line", text }] },
  ]);
const withSaves = weighted([3, fc.tuple(call, listOf(save, 0, 2))], [1, saveBetweenEdits]);

export const stories = fc.record({
  start: listOf(fc.tuple(path, entry), 0, 6),
  steps: weighted([1, listOf(call, 2, 5)], [2, listOf(withSaves, 2, 4).map((parts) => parts.flat(2))]),
});

const statsOf = (path) => fs.lstatSync(path, { throwIfNoEntry: false });
const foldersAbove = (path) => (dirname(path) === "." ? [] : [...foldersAbove(dirname(path)), dirname(path)]);
export const collide = (a, b) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);

export function look(root, folder = "") {
  const entries = fs.readdirSync(join(root, folder)).flatMap((name) => {
    const [path, full] = [join(folder, name), join(root, folder, name)];
    const stats = fs.lstatSync(full);
    if (stats.isDirectory()) return [...look(root, path)];
    if (stats.isSymbolicLink()) return [[path, `link ${fs.readlinkSync(full)}`]];
    return [[path, `${(stats.mode & 0o777).toString(8)} ${fs.readFileSync(full, "latin1")}`]];
  });
  return new Map(entries);
}

export const pathsThatDiffer = (a, b) =>
  [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path));

/** Removes whatever is in the way. */
function makeRoom(root, path) {
  for (const folder of foldersAbove(path).map((each) => join(root, each))) {
    if (statsOf(folder)?.isDirectory()) continue;
    if (statsOf(folder)) fs.unlinkSync(folder);
    fs.mkdirSync(folder);
  }
  const full = join(root, path);
  if (statsOf(full)?.isDirectory()) fs.rmSync(full, { recursive: true });
  else if (statsOf(full)) fs.unlinkSync(full);
  return full;
}

function put(root, path, entry) {
  const [, kind, content] = /^(\S+) (.*)$/s.exec(entry);
  const full = makeRoom(root, path);
  if (kind === "link") return fs.symlinkSync(content, full);
  fs.writeFileSync(full, content, "latin1");
  fs.chmodSync(full, kind);
}

export function layOut(root, entries) {
  fs.mkdirSync(root);
  for (const [path, entry] of entries) put(root, path, entry);
}

function textAtStart(index) {
  const filler = (author) => Array.from({ length: 4 }, (_, n) => `${String(index).repeat(12)} after ${author} ${n}`);
  const lines = [`text ${index}`, ...["person", ...AGENTS].flatMap((author) => [`<${author}>`, ...filler(author)])];
  return `${["644", "600", "755"][index]} ${lines.map((line) => line + (index === 1 ? "\r\n" : "\n")).join("")}`;
}

/** The person's saves add lines, so that the agents' lines do not keep their numbers. */
const withLine = (text, author, stamp) =>
  text.replace(`<${author}>`, `<${author}>${author === "person" ? "\n" : " "}${stamp}`);

/** Plays a story, and notes from the folder alone, never from Brood's record, what came of it. */
export class Story {
  /** The start with the person's saves. */
  withoutAgents;
  /** By author: the paths that it changed. `doubtful` has those that changed while two agents' calls were open. */
  touched = new Map([...AGENTS, "person"].map((author) => [author, new Set()]));
  doubtful = new Set();
  /** The paths from which a file has gone at some time. */
  vacated = new Set();
  /** The journal's `seq` and the files before each step since the person's last save. */
  moments = [];
  /** What has occurred. */
  features = new Set();
  #writer;
  #open = new Set();
  #count = 0;

  constructor(folder, start) {
    const [home, root] = [join(folder, "home"), join(folder, "project")];
    // Brood must keep the very bytes in spite of this.
    layOut(home, [[".gitconfig", "644 [core]\nautocrlf = true\nfileMode = false\nsymlinks = false\n"]]);
    const fixed = [
      [".gitignore", `644 /${IGNORED}\n`],
      [IGNORED, "600 secret\n"],
      [OWN[0], "644 own\n"],
    ];
    layOut(root, [...start, ...fixed, ...TEXTS.map((path, index) => [path, textAtStart(index)])]);
    this.root = root;
    this.start = look(root);
    this.withoutAgents = look(root);
    this.#writer = RunWriter.create(createRunFolder(join(folder, "store"), root));
    const plan = { kind: "task", task: "Work" };
    this.#writer.record({ type: "run.started", span: "1", root, project: root, cwd: root, plan, flags: {} });
    for (const agent of AGENTS) {
      const parent = agent.slice(0, -2) || null;
      this.#writer.record({ type: "agent.created", agent, task: "Work", parent, parentToolCallId: null });
    }
    this.workspace = new Workspace(this.#writer, { PATH: process.env.PATH, HOME: home });
  }

  async [Symbol.asyncDispose]() {
    await this.workspace.stopRecorder();
    await this.#writer.close();
  }

  get seq() {
    return this.#writer.state.seq;
  }

  async play(steps) {
    for (const step of steps) {
      this.moments.push({ seq: this.seq, files: look(this.root) });
      if (step.kind.startsWith("save")) this.#as("person", () => this.#save(step));
      else if (step.kind === "overlap") await this.#overlap(step);
      else await (await this.call(step))();
    }
  }

  async #overlap({ first, second, meanwhile, endsFirst }) {
    const ends = [await this.call(first), await this.call(second)];
    this.#as(first.agent, () => this.#do(meanwhile, first.agent));
    for (const end of endsFirst ? ends : ends.reverse()) await end();
  }

  /** Resolves, once the call has made its changes, to what ends it. */
  async call({ kind, agent, deed, deeds = [deed] }) {
    const file = kind === "edit" ? this.#fileFor(deed) : undefined;
    if (kind === "edit" && !file) return () => {};
    const recorder = await this.workspace.recorder();
    const author = { agent, toolCallId: `call-${++this.#count}` };
    const scope = file ? { path: join(this.root, file) } : { wholeFolder: true };
    await recorder.open("", author, scope, new AbortController().signal);
    this.#open.add(author);
    for (const each of deeds) this.#as(agent, () => this.#do(each, agent));
    return async () => {
      await recorder.close(this.#writer.state.folders.get("").recordings.get(author.toolCallId));
      this.#open.delete(author);
    };
  }

  /** `write` and `edit` change one file, and nothing that is in its way. */
  #fileFor(deed) {
    const [path, files] = [this.#pathOf(deed), look(this.root)];
    if (path === undefined || files.keys().some((other) => other !== path && collide(other, path))) return undefined;
    return files.get(path)?.startsWith("link") || statsOf(join(this.root, path))?.isDirectory() ? undefined : path;
  }

  #as(author, change) {
    const before = look(this.root);
    change();
    const after = look(this.root);
    const isDoubtful = new Set(this.#open.values().map(({ agent }) => agent)).size > 1;
    for (const path of pathsThatDiffer(before, after)) {
      this.touched.get(author).add(path);
      if (!after.has(path)) this.vacated.add(path);
      if (isDoubtful) this.doubtful.add(path);
      if (author === "person") this.moments = [];
      else this.#noteFeatures(path, before, after);
    }
  }

  #noteFeatures(path, before, after) {
    const kindIn = (files) => {
      if (files.has(path)) return files.get(path).startsWith("link") ? "link" : "file";
      return files.keys().some((other) => other.startsWith(`${path}/`)) ? "folder" : "nothing";
    };
    const [old, next] = [before.get(path), after.get(path)];
    this.features.add(`${kindIn(before)} to ${kindIn(after)}`);
    if (old && next && old.slice(4) === next.slice(4)) this.features.add("mode alone");
    if (next?.includes("\0")) this.features.add("binary");
    if (next?.includes("\r\n")) this.features.add("CRLF");
    if (path === IGNORED) this.features.add("ignored file");
    if (next?.includes("<person>\n#") && this.features.has("save after an edit"))
      this.features.add("edit after a save");
  }

  #pathOf({ at, text }) {
    if (typeof at === "string") return at;
    const files = look(this.root);
    if (at === undefined) return files.keys().find((path) => files.get(path).startsWith(`text ${text}`, 4));
    const all = [
      ...new Set(
        files
          .keys()
          .filter(isForCommands)
          .flatMap((path) => [...foldersAbove(path), path]),
      ),
    ].sort();
    return all[at % all.length];
  }

  #do(deed, author) {
    const { root } = this;
    const path = this.#pathOf(deed);
    if (path === undefined) return;
    const full = join(root, path);
    const isFile = /^\d/.test(look(root).get(path) ?? "");
    switch (deed.kind) {
      case "write":
        return fs.writeFileSync(isFile ? full : makeRoom(root, path), deed.bytes, "latin1");
      case "line":
        return fs.writeFileSync(full, withLine(fs.readFileSync(full, "latin1"), author, `#${++this.#count}`), "latin1");
      case "remove":
        return makeRoom(root, path);
      case "chmod":
        return isFile && fs.chmodSync(full, deed.mode);
      case "link":
        return put(root, path, `link ${deed.target}`);
      case "nest":
        return put(root, `${path}/${NAMES[0]}`, `644 ${deed.bytes}`);
      default: {
        const to = this.#pathOf({ at: deed.to });
        if (collide(path, to)) return;
        this.features.add(statsOf(full).isDirectory() ? "folder moved" : "file moved");
        return fs.renameSync(full, makeRoom(root, to));
      }
    }
  }

  #save(step) {
    const { withoutAgents, features } = this;
    if (step.kind === "saveAnywhere") {
      features.add("save anywhere");
      this.#do(step.deed, "person");
    } else if (step.kind === "saveOwn" && step.entry) {
      put(this.root, step.at, step.entry);
      withoutAgents.set(step.at, step.entry);
    } else if (step.kind === "saveOwn") {
      makeRoom(this.root, step.at);
      withoutAgents.delete(step.at);
    } else {
      const [path, home] = [this.#pathOf(step), TEXTS[step.text]];
      if (path === undefined) return;
      if (path !== home) features.add("save after a move");
      if (/<[\d.]+> #/.test(look(this.root).get(path))) features.add("save after an edit");
      this.#do({ ...step, kind: "line" }, "person");
      withoutAgents.set(home, withLine(withoutAgents.get(home), "person", `#${this.#count}`));
    }
  }
}

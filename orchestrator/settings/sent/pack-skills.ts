import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { redact } from "../../../protocol/secrets.ts";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import type { MayRead } from "../admission.ts";
import { MAX_FILE_BYTES, readText, SKILL_FILE } from "../files.ts";
import { Findings } from "../findings.ts";
import type { Package, SourceFolder } from "../paths.ts";
import { findSkills } from "../skills.ts";
import type { Sender } from "./sender.ts";

const MAX_SKILL_FILES = 200;
const NOT_SENT = /^(\.|node_modules$|__pycache__$)/;

/** The skills that a machine would not find in its checkout, each with the files of its folder. */
export function packSkills(sender: Sender, mayRead: MayRead): SourceFolder[] {
  const { where, settings } = sender;
  const findings = new Findings();
  const packed = findSkills(where, findings, mayRead, where.folders.skills).flatMap(({ name, source, prompt }) => {
    const { path, inProject, package: from } = source;
    if (!prompt || sender.isFoundThere(path, source)) return [];
    const text = Buffer.from(redact(readText(path), settings.secrets));
    if (!sender.hasRoomFor(text.length)) {
      sender.leave(path, `the skill ${name}, since all that is sent would be over the limit of 8 MB`);
      return [];
    }
    sender.replaceIfLink(path);
    const copy = sender.addFile(path, text);
    if (from && /CLAUDE_PLUGIN_|user_config\./.test(prompt.body))
      sender.leave(from.root, `the files and options of the package ${from.name} that its skills name`);
    return { name, path, sent: { path: copy, inProject, base: dirname(copy), package: from && moved(from, sender) } };
  });
  // After every skill's own text, which counts for more.
  for (const { name, path } of packed.filter(({ path }) => SKILL_FILE.test(basename(path))))
    packFolder(name, path, sender, mayRead);
  return packed.map(({ sent }) => sent);
}

function moved({ name, root }: Package, sender: Sender): Package {
  return { name, root: sender.copyOf(root), variables: { CLAUDE_PLUGIN_ROOT: sender.copyOf(root) } };
}

function packFolder(name: string, skill: string, sender: Sender, mayRead: MayRead): void {
  const top = dirname(skill);
  const left: string[] = [];
  const queue = [top];
  let count = 0;
  for (const folder of queue) {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (path === skill || NOT_SENT.test(entry.name)) continue;
      if (++count > MAX_SKILL_FILES) left.push(path);
      else if (entry.isDirectory()) queue.push(path);
      else if (!isWithin(realPath(top), realPath(path)) || !mayRead(path) || !packFile(path, sender)) left.push(path);
    }
  }
  if (left.length === 0) return;
  const names = left.slice(0, 3).map((path) => path.slice(top.length + 1));
  const more = left.length > names.length ? ` and ${left.length - names.length} more` : "";
  sender.leave(top, `${names.join(", ")}${more} of the skill ${name}: too large, guarded, secret or a link`);
}

function packFile(path: string, sender: Sender): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_FILE_BYTES || !sender.hasRoomFor(stats.size)) return false;
  const content = readFileSync(path);
  if (sender.secretIn(content.toString())) return false;
  sender.addFile(path, content, (stats.mode & 0o100) !== 0);
  return true;
}

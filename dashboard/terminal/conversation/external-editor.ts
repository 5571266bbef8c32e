import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, open, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Lets the person change a text in their own editor, which has the terminal meanwhile. */
export async function editExternally(text: string, signal: AbortSignal): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR;
  if (!editor) throw new Error("No editor is set. Set VISUAL or EDITOR before you start Brood.");
  const folder = await mkdtemp(join(tmpdir(), "brood-message-"));
  const file = join(folder, "message.md");
  try {
    await writeFile(file, text);
    await runEditor(editor, file, signal);
    return (await readFile(file, "utf8")).trimEnd();
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function runEditor(editor: string, file: string, signal: AbortSignal): Promise<void> {
  // Brood's own descriptors do not block, which an editor would not expect.
  await using tty = await open("/dev/tty", "r+");
  const child = spawn("sh", ["-c", `exec ${editor} "$1"`, "sh", file], { stdio: [tty.fd, tty.fd, tty.fd], signal });
  const [status, killedBy] = await once(child, "exit");
  if (status !== 0)
    throw new Error(`The editor ${editor} ended with ${killedBy ?? `status ${status}`}, so the draft is as it was.`);
}

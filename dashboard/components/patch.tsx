import { diffOf, type Edit } from "../edits.ts";
import { PREAMBLE, showEscapes } from "../patch-text.ts";
import { sanitize } from "../text.ts";

const TAGS = { "+": "ins", "-": "del", "@": "mark" } as const;

/** A patch as git wrote it. */
export function Patch({ patch }: { patch: string }) {
  let isInHunk = false;
  const lines = patch.split("\n").filter((line) => {
    isInHunk = line.startsWith("@@") || (isInHunk && !line.startsWith("diff --git "));
    return line !== "" && (isInHunk || !PREAMBLE.test(line));
  });
  return lines.length > 0 && <Lines lines={lines} />;
}

/** The replacement that a call of `edit` asked for. */
export function EditPatch({ edit }: { edit: Edit }) {
  const lines = diffOf(edit).flatMap(({ value, added, removed }) =>
    value
      .replace(/\n$/, "")
      .split("\n")
      .map((line) => `${added ? "+" : removed ? "-" : " "} ${line}`),
  );
  return <Lines lines={lines} />;
}

/** Neighbours of one kind share an element, so that a long patch stays light. */
function Lines({ lines }: { lines: string[] }) {
  const runs: { at: number; Tag: "ins" | "del" | "mark" | "span"; text: string }[] = [];
  for (const [at, line] of lines.entries()) {
    const Tag = TAGS[line.charAt(0) as keyof typeof TAGS] ?? "span";
    // Before the line feed is added, so that a change of line ends shows too.
    const text = `${sanitize(showEscapes(line))}\n`;
    const last = runs.at(-1);
    if (last?.Tag === Tag) last.text += text;
    else runs.push({ at, Tag, text });
  }
  return (
    <pre className="patch">
      {runs.map(({ at, Tag, text }) => (
        <Tag key={at}>{text}</Tag>
      ))}
    </pre>
  );
}

/** A block, a line, or else a code span: in one of those a `!` before a backtick starts nothing. */
const SHELL =
  /^[ \t]*```![ \t]*\n(?<block>.*?)^[ \t]*```+|(?<=^|\s)!`(?<line>[^`]+)`|(?<!`)(?<ticks>``?)(?!`)[^\n]{1,1000}?(?<!`)\k<ticks>(?!`)/gms;

/** A body as its text and its shell lines, in their order. */
export function splitBody(body: string): { kind: "text" | "shell"; text: string }[] {
  const parts: ReturnType<typeof splitBody> = [];
  let end = 0;
  for (const { 0: whole, index, groups } of body.matchAll(SHELL)) {
    const command = (groups?.block ?? groups?.line)?.trim();
    if (!command) continue;
    parts.push({ kind: "text", text: body.slice(end, index) }, { kind: "shell", text: command });
    end = index + whole.length;
  }
  return [...parts, { kind: "text", text: body.slice(end) }];
}

export const shellLinesOf = (body: string) =>
  splitBody(body).flatMap(({ kind, text }) => (kind === "shell" ? text : []));

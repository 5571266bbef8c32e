import type { Image } from "../../protocol/conversation.ts";
import { diffOf, type Edit, isEdit } from "../edits.ts";
import { describeCall, formatDuration } from "../text.ts";
import { type Html, html } from "./html.ts";

interface ReportedCall {
  tool: string;
  args: Record<string, unknown>;
  /** These are absent while it has not ended. */
  status?: "ok" | "error" | "interrupted";
  result?: string;
  images?: Image[];
  ms?: number;
  /** A link to the agent that it made or spoke to. */
  child?: Html;
}

/** One line that unfolds into the call's arguments and its result. */
export function call({ tool, args, status, result, images = [], ms, child }: ReportedCall): Html {
  const [name, ...subject] = describeCall(tool, args).split(" ");
  const fields = Object.entries(args).map(([key, value]) => html`<dt>${key}</dt><dd>${argument(key, value)}</dd>`);
  const pictures = images
    .filter(({ mimeType }) => /^image\/(png|jpeg|gif|webp)$/.test(mimeType))
    .map(({ mimeType, data }) => html`<img alt="An image in the result" src="data:${mimeType};base64,${data}">`);
  return html`<details class="call"><summary><code class="line"><b>${name}</b> ${subject.join(" ")}</code>
    ${child}${status !== "ok" && html`<b class="${status ?? "dim"}">${status ?? "unfinished"}</b>`}
    <span class="dim">${ms !== undefined && formatDuration(ms)}</span></summary>
    <dl>${fields}${result !== undefined && html`<dt>result</dt><dd>${verbatim(result)}${pictures}</dd>`}</dl></details>`;
}

function argument(name: string, value: unknown): Html {
  if (name === "edits" && Array.isArray(value) && value.every(isEdit)) return html`${value.map(diff)}`;
  return verbatim(typeof value === "string" ? value : JSON.stringify(value, null, 2));
}

/** A browser drops a line feed that directly follows `<pre>`, so the text's own must come second. */
const verbatim = (text: string | Html[]) => html`<pre>\n${text}</pre>`;

function diff(edit: Edit): Html {
  return verbatim(
    diffOf(edit).map(({ value, added, removed }) => {
      const lines = value.replace(/\n$/, "").split("\n");
      const signed = (sign: string) => lines.map((line) => `${sign} ${line}\n`).join("");
      if (added) return html`<ins>${signed("+")}</ins>`;
      return removed ? html`<del>${signed("-")}</del>` : html`${signed(" ")}`;
    }),
  );
}

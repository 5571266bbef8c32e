import { countLines, MAX_LINES } from "../../../protocol/result-limit.ts";

// Pi's tools cut their output with these, so extensions expect them.

const MAX_BYTES = 50 * 1024;

function truncate(content: string, from: "head" | "tail", { maxLines = MAX_LINES, maxBytes = MAX_BYTES } = {}) {
  const [totalLines, totalBytes] = [countLines(content), Buffer.byteLength(content)];
  const truncated = totalLines > maxLines || totalBytes > maxBytes;
  const lines = content.replace(/\n$/, "").split("\n");
  const kept: string[] = [];
  let bytes = -1;
  for (const line of (from === "head" ? lines : lines.toReversed()).slice(0, maxLines)) {
    bytes += Buffer.byteLength(line) + 1;
    if (bytes > maxBytes) break;
    kept.push(line);
  }
  const lastLinePartial = from === "tail" && kept.length === 0;
  if (lastLinePartial)
    kept.push(
      Buffer.from(lines.at(-1) ?? "")
        .subarray(-maxBytes)
        .toString(),
    );
  const shown = truncated ? (from === "head" ? kept : kept.toReversed()).join("\n") : content;
  return {
    content: shown,
    truncated,
    truncatedBy: truncated ? (bytes > maxBytes ? "bytes" : "lines") : null,
    outputLines: countLines(shown),
    outputBytes: Buffer.byteLength(shown),
    firstLineExceedsLimit: kept.length === 0,
    ...{ totalLines, totalBytes, lastLinePartial, maxLines, maxBytes },
  };
}

type Limits = Parameters<typeof truncate>[2];

export const truncation = {
  DEFAULT_MAX_LINES: MAX_LINES,
  DEFAULT_MAX_BYTES: MAX_BYTES,
  truncateHead: (content: string, limits?: Limits) => truncate(content, "head", limits),
  truncateTail: (content: string, limits?: Limits) => truncate(content, "tail", limits),
  truncateLine: (line: string, most = 500) => ({
    text: line.length > most ? `${line.slice(0, most)}… [cut]` : line,
    wasTruncated: line.length > most,
  }),
  formatSize: (bytes: number) =>
    bytes < 1024
      ? `${bytes}B`
      : bytes < 1024 ** 2
        ? `${(bytes / 1024).toFixed(1)}KB`
        : `${(bytes / 1024 ** 2).toFixed(1)}MB`,
};

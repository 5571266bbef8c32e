import { sanitize } from "../text.ts";

/** Text that Brood did not write, with its lines as they are. */
export function Plain({ text, className = "" }: { text: string; className?: string }) {
  return <div className={`plain ${className}`.trim()}>{sanitize(text)}</div>;
}

/** Code or output. A long one scrolls, which a keyboard can do only once it has the focus. */
export function Verbatim({ text, className }: { text: string; className?: string }) {
  const mayScroll = text.length > 400 || text.split("\n", 12).length === 12;
  return (
    <pre className={className} tabIndex={mayScroll ? 0 : undefined}>
      {sanitize(text)}
    </pre>
  );
}

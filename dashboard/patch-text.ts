/** What git says of a file that a view's heading says already. */
export const PREAMBLE = /^(?:diff --git |index |--- |\+\+\+ |(?:new|deleted) file mode 100644)/;

/** A colour code in a change or a command is part of it, and so must show where `sanitize` would drop it. */
export const showEscapes = (text: string) => text.replaceAll("\x1b", "␛");

import { LIKELY_PLACEHOLDER, placeholderRefusal } from "../../../../protocol/secrets.ts";

/** The title of the dialog by which Pi has a result's secrets blanked. It is never told what they are. */
export const REDACT = "brood:redact";

/** Keeps secrets from Pi's model and its session file, and their placeholders out of the files that it writes. */
export const SECRETS_EXTENSION = `export default (pi) => {
  pi.on("tool_result", async ({ content, details, structuredContent, parentToolCallId }, { ui }) => {
    if (parentToolCallId) return;
    const result = JSON.stringify({ content, details, structuredContent });
    const blanked = await ui.input("${REDACT}", result);
    if (blanked === undefined) return { content: [{ type: "text", text: "The result is withheld." }], details: {} };
    if (blanked !== result) return JSON.parse(blanked);
  });
  pi.on("tool_call", ({ toolName, input }) => {
    const name = !/^(read|grep|find|ls)$/.test(toolName) && ${LIKELY_PLACEHOLDER}.exec(JSON.stringify(input))?.[1];
    if (name) return { block: true, reason: ${JSON.stringify(placeholderRefusal("NAME"))}.replaceAll("NAME", name) };
  });
};
`;

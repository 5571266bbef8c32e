// The door for what comes before a pool can be opened.

export { checkPool } from "../../pool/check.ts";
export { runServers } from "../../pool/up/up.ts";

import { type AuthMethod, RequestError } from "@agentclientprotocol/sdk/unstable";
import type { Failure } from "../../../../protocol/failure.ts";
import { messageOf } from "../../../../system/errors.ts";
import { clipMiddle } from "../../../../system/text/clip.ts";
import { failureIn } from "../external/failure.ts";

const AUTH_REQUIRED = -32000;
/** The request could not be parsed, is invalid, or names a method, a parameter or a session that the agent lacks. */
const LASTING = [-32700, -32600, -32601, -32602, -32002];

export const needsLogin = (error: unknown) => error instanceof RequestError && error.code === AUTH_REQUIRED;

/** An error's code comes before its words. */
export function failureOf(error: unknown, logins: AuthMethod[] = []): Failure {
  if (!(error instanceof RequestError)) return failureIn(messageOf(error));
  const { code, data } = error;
  const words = data ? `${error.message} ${JSON.stringify(data)}` : error.message;
  if (needsLogin(error)) return { cause: "auth", message: clipMiddle(`${words}\n${adviceOn(logins)}`, 2000) };
  // Gemini CLI passes on its server's status as the code.
  const failure = failureIn(words, code >= 400 && code < 600 ? code : undefined);
  return LASTING.includes(code) && failure.cause === "server" ? { ...failure, cause: "bad_request" } : failure;
}

function adviceOn(logins: AuthMethod[]): string {
  const ways = logins.map(({ name, description }) => `\n- ${[name, description].filter(Boolean).join(": ")}`);
  return `Log in with the program itself, and then resume the run.${ways.length > 0 ? " It offers:" : ""}${ways.join("")}`;
}

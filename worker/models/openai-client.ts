import { OpenAI } from "openai/client";
import { clientPool } from "./client.ts";

export const clientFor = clientPool("openai", (options) => new OpenAI({ ...options, adminAPIKey: null }));

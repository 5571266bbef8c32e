import { OpenAI } from "openai/client";
import { clientPool } from "./client.ts";

export const clientFor = clientPool((options) => new OpenAI({ ...options, adminAPIKey: null }));

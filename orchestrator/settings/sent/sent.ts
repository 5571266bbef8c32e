import type { SettingsFile } from "../settings-file.ts";

/** What a pool's machine gets of the sender's set-up, as plain JSON. */
export interface SentSettings {
  layers: SettingsFile[];
}

export const SENT_FILE = "sent.json";

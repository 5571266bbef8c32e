// Writes the JSON Schema that editors use. Run it after a change to orchestrator/settings/settings-file.ts.
import { writeFileSync } from "node:fs";
import { SettingsFile } from "../orchestrator/settings/settings-file.ts";

const schema = { $schema: "http://json-schema.org/draft-07/schema#", title: "Brood's settings", ...SettingsFile };
writeFileSync(new URL("../docs/settings.schema.json", import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);

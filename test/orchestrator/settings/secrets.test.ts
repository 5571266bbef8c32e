// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { expect, test } from "vitest";
import { redact } from "../../../protocol/secrets.ts";
import { LOCAL, machine, USER } from "./machine.ts";

const TOKEN = "made-up-token-83be";
const blanked = async (text, env, settings = {}) =>
  redact(text, (await machine({ [USER]: settings, "Ab3dEf-Gh": "" }, env).load()).secrets);

test.each([
  ["GITHUB_TOKEN", `ghp_${"MadeUp".repeat(6)}`],
  ["npm_config__authToken", TOKEN],
  ["DB_PASSWORD", "hunter2"],
  ["DB_PASSWORD", 'a"b\\c$&1'],
  ["DB_PASSWORD", "correcthorsebatterystaple"],
  ["AWS_SECRET_ACCESS_KEY", "/aB3dEfGh/K7MDENG/xYzAbC9dEfGhIjKlMnOpQr"],
  ["CLIENT_SECRET", "3f2b8c1e-aaaa-4bbb-8ccc-0123456789ab"],
])("%s=%s is blanked", async (name, value) => {
  expect(await blanked(`a ${value} b`, { [name]: `${value}\r` })).toBe(`a [key]<${name}> b`);
});

test.each([
  ...["postgres", "Development", "created_at", "lm-studio", "1234567890123", "2026-01-31", "x86_64", "MY_API_TOKEN"],
  ...["/etc/ssl/private/server.key", "~/.ssh/id_ed25519", "keys/Deploy.pem", "Ab3dEf-Gh", "https://a.test/keys.json"],
])("SOME_KEY=%s is left alone", async (value) => {
  expect(await blanked(value, { SOME_KEY: value })).toBe(value);
});

const server = (entry) => ({ mcpServers: { desk: entry } });

test.each([
  [{ DATABASE_URL: `postgres://app:${TOKEN}@db.test/shop` }, {}],
  [{ OTEL_EXPORTER_OTLP_HEADERS: `a=b,Authorization=Bearer%20${TOKEN}` }, {}],
  [{ OTEL_EXPORTER_OTLP_TRACES_HEADERS: `x-team=${TOKEN}` }, {}],
  [{ PRIVATE_KEY: `-----BEGIN KEY-----\n${TOKEN}\n-----END KEY-----` }, {}],
  [{ LAB: TOKEN }, { providers: { lab: { ...LOCAL, apiKeyEnv: "LAB" } } }],
  [{ DESK: TOKEN }, server({ command: "x", env: { LOGIN: "${DESK}" } })],
  [{ DESK: TOKEN }, server({ url: LOCAL.baseUrl, headers: { Authorization: "Bearer ${DESK}" } })],
  [{}, server({ url: LOCAL.baseUrl, headers: { Authorization: `Bearer ${TOKEN}` } })],
  [{}, server({ url: `${LOCAL.baseUrl}?api_key=${TOKEN}` })],
  [{}, server({ command: "x", env: { PAT: TOKEN } })],
  [{}, server({ command: "x", args: ["--token", TOKEN] })],
  [{}, server({ command: "x", args: ["--header", `Authorization: Bearer ${TOKEN}`] })],
  [{}, server({ command: "x", env: { T: `\${UNSET:-${TOKEN}}` } })],
  [{}, { runtimes: { pi: { protocol: "pi", command: ["pi", `--api-key=${TOKEN}`] } } }],
])("the token in %j and %j is blanked", async (env, settings) => {
  expect(await blanked(TOKEN, env, settings)).toMatch(/^\[key\]<\w+>$/);
});

test("a server's ordinary settings are left alone", async () => {
  const env = { AWS_REGION: "${REGION}", NODE_OPTIONS: "--max-old-space-size=4096", MAIL: "some.body@example.com" };
  const text = "ap-southeast-2 --max-old-space-size=4096 some.body@example.com @scope/server-name-2";
  const settings = server({ command: "npx", args: ["-y", "@scope/server-name-2"], env });
  expect(await blanked(text, { REGION: "ap-southeast-2" }, settings)).toBe(text);
});

test("a token that was blanked in a run's settings comes back from its variable, or they are refused", async () => {
  const settings = server({ url: LOCAL.baseUrl, headers: { Authorization: `Bearer ${TOKEN}` } });
  const { load, refusal, env } = machine();
  const stored = redact({ settings }, (await load({ settings })).secrets);
  expect(await refusal(stored)).toContain("Set DESK_AUTHORIZATION to it");
  env.DESK_AUTHORIZATION = TOKEN;
  expect((await load(stored)).mcpServers.desk.headers).toEqual({ Authorization: `Bearer ${TOKEN}` });
});

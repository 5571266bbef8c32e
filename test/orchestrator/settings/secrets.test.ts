// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { expect, test } from "vitest";
import { redact } from "../../../protocol/secrets.ts";
import { LOCAL, machine, USER } from "./machine.ts";

const TOKEN = "made-up-token-83be4f0c";
const blanked = async (text, env, settings = {}) =>
  redact(text, (await machine({ [USER]: settings, "Ab3dEf-Gh": "" }, env).load()).secrets);

test.each([
  ["GITHUB_TOKEN", `ghp_${"MadeUp".repeat(6)}`],
  ["npm_config__authToken", TOKEN],
  ["DB_PASSWORD", "hunter2"],
  ["DB_PASSWORD", 'a"b\\c$&1'],
  ["DB_PASSWORD", "correcthorsebatterystaple"],
  ["AWS_SECRET_ACCESS_KEY", "/aB3dEfGh/K7MDENG/xYzAbC9dEfGhIjKlMnOpQr"],
  ["MAIL_PASSWORD", "qzkvwjxhtbnmrpld"],
  ["MAIL_PASSWORD", "My.Pa55@w0rd.io"],
  ["HOOK_TOKEN", "9f8a7b6c5d4e3f2a1b0c/1a2b3c4d5e6f7a8b9c0d"],
  ["HOOK_TOKEN", "xkcd_qwhzkvjxp"],
  ["HOOK_SECRET", "--Zx81kLq0aPz77Hh"],
  ["CLIENT_SECRET", "3f2b8c1e-aaaa-4bbb-8ccc-0123456789ab"],
])("%s=%s is blanked", async (name, value) => {
  expect(await blanked(`a ${value} b`, { [name]: `${value}\r` })).toBe(`a [key]<${name}> b`);
});

test.each([
  ...[
    "postgres",
    "Development",
    "createdAt",
    "created_at",
    "lm-studio",
    "1234567890123",
    "2026-01-31",
    "x86_64",
    "MY_API_TOKEN",
  ],
  ...["/etc/ssl/private/server.key", "~/.ssh/id_ed25519", "keys/Deploy.pem", "Ab3dEf-Gh", "https://a.test/keys.json"],
])("SOME_KEY=%s is left alone", async (value) => {
  expect(await blanked(value, { SOME_KEY: value })).toBe(value);
});

test("a secret is also blanked as shells and JSON quote it", async () => {
  const [PASSWORD, shown] = [`Tr0ub4dor$3"x'y`, String.raw`Tr0ub4dor\$3\"x'y Tr0ub4dor$3"x'\''y Tr0ub4dor$3\"x'y`];
  expect(await blanked(shown, { PASSWORD })).toMatch(/^(\[key\]<PASSWORD_\d> ?){3}$/);
});

test("a variable that only names something is left alone", async () => {
  const env = { SONAR_PROJECT_KEY: "my-web-app", CORS_ALLOW_HEADERS: "Content-Type,X-Requested-With" };
  expect(await blanked("my-web-app X-Requested-With", env)).toBe("my-web-app X-Requested-With");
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
  [{ REPO_URL: `https://${TOKEN}@git.test/shop.git` }, {}],
  [{}, server({ command: "x", args: ["--header", `Authorization:Bearer ${TOKEN}`] })],
  [{}, server({ command: "x", args: ["--config", `{"apiKey":"${TOKEN}"}`] })],
  [{}, server({ command: "x", args: ["-t", TOKEN] })],
  [{ TEAM: "red" }, server({ url: `${LOCAL.baseUrl}/\${TEAM}?token=${TOKEN}` })],
  [{ HOST: "db" }, server({ command: "x", args: [`postgres://app:${TOKEN}@\${HOST}/shop`] })],
  [{}, { worktreeSetup: `npm ci --token "${TOKEN}"` }],
  [{}, { agents: { lead: { verify: `NPM_TOKEN=${TOKEN} npm test` } } }],
  [{}, { runtimes: { pi: { protocol: "pi", command: ["pi", `--api-key=${TOKEN}`] } } }],
])("the token in %j and %j is blanked", async (env, settings) => {
  expect(await blanked(TOKEN, env, settings)).toMatch(/^\[key\]<\w+>$/);
});

test("a server's ordinary settings are left alone", async () => {
  const env = {
    AWS_REGION: "${REGION}",
    NODE_OPTIONS: "--max-old-space-size=4096",
    MAIL: "some.body@example.com",
    MODEL: "claude-sonnet-5-6",
  };
  const args = [
    "-y",
    "@scope/server-name-2",
    "https://a-rather-long-host-name-01.example.com",
    "/tmp/Ab3dEf-Gh1jKl-Mn0pQr5tUv",
  ];
  const verify = "jest --passWithNoTests --run-in-band -t HandlesUtf8InputV2Properly";
  const text = ["ap-southeast-2", ...Object.values(env), ...args, verify].join(" ");
  const settings = { ...server({ command: "npx", args, env }), agents: { lead: { verify } } };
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

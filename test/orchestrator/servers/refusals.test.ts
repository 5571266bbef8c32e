import { expect, test } from "vitest";
import { bash, delegate, recoveriesIn, userTexts } from "../../support/calls.ts";
import { picture } from "../../support/images.ts";
import { only } from "../../support/journal.ts";
import { call, cutOff, httpError, reasoning, usage } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";

const files = { "a.png": picture("png", 8, 8) };
const readImage = call("read", { path: "a.png" });
const has = ({ body }, text) => JSON.stringify(body).includes(text);
const IMAGE = "iVBORw0KGgo";

test("an unknown model's levels are learned once for the whole run, with one warning", async () => {
  const picky = (reply) => (request) =>
    /high|max/.test(request.body.reasoning_effort) ? httpError(400, "Bad value for reasoning_effort") : reply;
  const world = await createWorld({ Lead: [picky(delegate("Child")), picky("done")], Child: [picky("ok")] });
  const { events, outcome } = await world.run("Lead", "--effort", "xhigh");
  expect(outcome.result).toBe("done");
  expect(world.model.requests.map(({ body }) => body.reasoning_effort).join(" ")).toBe(
    "xhigh high max medium medium medium",
  );
  expect(only(events, "warning")).toMatchObject([
    { message: "scripted/model has no effort xhigh, so it runs at medium." },
  ]);
});

test("an account that is given no summaries of reasoning keeps its effort", async () => {
  const refusal = httpError(400, "Your organization must be verified to generate reasoning summaries.");
  const world = await createWorld(({ body }) => (body.reasoning.summary ? refusal : body.reasoning.effort), {
    api: "openai-responses",
  });
  expect((await world.run("Go", "--effort", "high")).outcome.result).toBe("high");
});

test("a model that takes no images gets a line of text, and is not sent another", async () => {
  const script = (request) =>
    has(request, IMAGE) ? httpError(500, "image input is not supported") : request.turn < 2 ? readImage : "done";
  const world = await createWorld(script, { files });
  const { events, outcome } = await world.run("Look");
  expect([outcome.result, recoveriesIn(events)]).toEqual(["done", ["bad_request retry"]]);
  expect(world.model.requests.at(-1).results[0]).toContain("this model takes no images");
});

test("a refused block stays out, also after a resume, and later reasoning is sent again", async () => {
  const turns = [[reasoning("first thought"), readImage], [reasoning("second thought"), bash("true")], "done", "again"];
  const world = await createWorld((request) => (has(request, IMAGE) ? httpError(400, "No") : turns[request.turn]), {
    api: "anthropic",
    files,
  });
  const { events } = await world.run("Look");
  expect(recoveriesIn(events)).toEqual(["bad_request retry"]);
  expect((await world.brood("resume", "--message", "More")).stdout).toBe("again\n");
  const last = world.model.requests.at(-1);
  expect([world.model.requests.length, has(last, "first thought"), has(last, "second thought")]).toEqual([
    5,
    false,
    true,
  ]);

  world.write("AGENTS.md", "A new rule.");
  turns.push("and again");
  await world.brood("resume", "--message", "Yet more");
  expect(has(world.model.requests.at(-1), "second thought")).toBe(false);
});

test("a refusal that nothing cures is tried once more only if there is something to leave out", async () => {
  const world = await createWorld(
    { Image: [readImage, httpError(400)], Plain: [bash("true"), httpError(400)] },
    { files },
  );
  for (const [task, requests] of [
    ["Image", 3],
    ["Plain", 2],
  ]) {
    const { events, outcome } = await world.run(task);
    expect([outcome.cause, only(events, "model.started").length]).toEqual(["bad_request", requests]);
  }
});

test("thinking that fills the reply gets a lower effort and more room, three times at most", async () => {
  const world = await createWorld(() => [reasoning("and so on"), cutOff], { api: "anthropic" });
  const env = { ANTHROPIC_AUTH_TOKEN: "made-up-token-4711", ANTHROPIC_BASE_URL: world.model.url };
  const { outcome } = await world.run("Think", "--model", "sonnet", "--effort", "high", { env });
  expect(outcome.cause).toBe("empty");
  expect(world.model.requests.map(({ body }) => `${body.output_config.effort} ${body.max_tokens}`)).toEqual([
    "high 32000",
    "medium 64000",
    "low 64000",
  ]);
  expect(world.model.requests[0].headers.authorization).toBe("Bearer made-up-token-4711");
});

test("a blank reply to a result, and a call written as text, are each answered with a message", async () => {
  const replies = [
    bash("true"),
    [],
    "<function=bash>\n<parameter=command>touch made</parameter>",
    bash("touch made"),
    "done",
  ];
  const world = await createWorld(() => replies.shift());
  const { events, outcome } = await world.run("Make");
  expect([outcome.result, world.exists("made"), recoveriesIn(events)]).toEqual([
    "done",
    true,
    ["empty nudge", "malformed nudge"],
  ]);
  expect(userTexts(world.model.requests.at(-1)).join()).toMatch(/was empty.*Nothing ran/);
  expect(only(events, "agent.ended")[0].earlierAnswers).toBeUndefined();
});

test("a report that was taken for a call still reaches the parent, and a schema may ask for a call", async () => {
  const report = "Two bugs. The log's end\n<function=bash>";
  const schema = { type: "object", required: ["name"] };
  const world = await createWorld({
    Lead: [[delegate("Report"), delegate("Draft", { schema })], "done"],
    Report: [report, "That was a quote."],
    Draft: ['{"name":"ls","arguments":{}}'],
  });
  const { events } = await world.run("Lead");
  expect(recoveriesIn(events)).toEqual(["malformed nudge"]);
  expect(only(events, "agent.ended", { agent: "1.1" })).toMatchObject([{ earlierAnswers: [report] }]);
  expect(only(events, "agent.ended", { agent: "1.2" })).toMatchObject([{ status: "succeeded" }]);
});

test("an effort that thinking has lowered stays low for the next replies, and that is said", async () => {
  const world = await createWorld(({ body, turn }) =>
    body.reasoning_effort === "high" ? [reasoning("and so on"), cutOff] : [bash("true"), "done"][turn],
  );
  const { events } = await world.run("Think", "--effort", "high");
  expect(world.model.requests.map(({ body }) => body.reasoning_effort)).toEqual(["high", "medium", "medium"]);
  expect(only(events, "warning")).toMatchObject([{ message: expect.stringContaining("goes on at the effort medium") }]);
});

test("a model that only ever writes its calls as text fails", async () => {
  const world = await createWorld(() => '<invoke name="ls"></invoke>');
  expect((await world.run("List")).outcome).toMatchObject({ status: "failed", cause: "malformed" });
});

test("a minute's allowance becomes the window, so the limit is met only once", async () => {
  let step = 0;
  const tooLarge = httpError(429, "Request too large for model on tokens per min (TPM): Limit 6000, Requested 7000.");
  const world = await createWorld(({ body, tools }) => {
    if (JSON.stringify(body).length > 24_000) return tooLarge;
    return tools.length === 0 ? "A summary" : ++step > 12 ? "done" : bash(`echo ${step}; printf %3000s`);
  });
  const { events, outcome } = await world.run("Work");
  expect([outcome.result, only(events, "model.ended", { status: "error" }).length]).toEqual(["done", 1]);
});

test("a limit that resets in hours suspends the run, also when a child meets it", async () => {
  const spent = httpError(429, "Limit reached. Try again in 3 hours.");
  const world = await createWorld(
    { Lead: [delegate("Child", { agent: "other" })], Child: [spent] },
    {
      settings: { agents: { other: { prompt: "Help.", model: "scripted/other" } } },
    },
  );
  const { status, stderr } = await world.brood("run", "Lead");
  expect([status, stderr]).toEqual([3, expect.stringMatching(/resets at \d\d:\d\d UTC on .*, in 3h\./)]);
});

test("a count that the server did not give is not shown as zero, and a total without it is a floor", async () => {
  const world = await createWorld({ None: [["done", usage(null)]], Some: [bash("true"), ["done", usage(null)]] });
  expect((await world.brood("run", "None")).stderr).toMatch(/succeeded: no token count\.$/m);
  expect((await world.brood("run", "Some")).stderr).toMatch(/succeeded: ≥\d+ tokens\.$/m);
});

test("a cost limit that a gateway's reply escapes suspends the run", async () => {
  const world = await createWorld([bash("true"), "done"], { env: { OPENROUTER_API_KEY: "made-up-key-4711" } });
  world.configure({ model: "openrouter/new/model", providers: { openrouter: { baseUrl: `${world.model.url}/v1` } } });
  const { outcome } = await world.run("Work", "--max-cost", "1");
  expect([outcome.status, outcome.cause, world.model.requests.length]).toEqual(["suspended", "budget", 1]);
});

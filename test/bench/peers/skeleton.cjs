// The least that has Brood's shape: a process for each agent, and each step in a journal before the next begins. It has no
// settings, rules, limits or recovery.   node skeleton.cjs BASE_URL TASK [FLAGS OF THE WORKERS' NODE]
const { join } = require("node:path");

function supervise(baseUrl, task, ...execArgv) {
  const journal = new (require("node:sqlite").DatabaseSync)(join(process.env.HOME, `${process.pid}.db`));
  journal.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE events (body TEXT)");
  const append = journal.prepare("INSERT INTO events VALUES (?)");
  const start = () => require("node:child_process").fork(__filename, [baseUrl], { execArgv });
  const idle = [start(), start()];
  const run = (task) =>
    new Promise((resolve) => {
      const worker = idle.shift() ?? start();
      worker.removeAllListeners("message").send(task);
      worker.on("message", async (step) => {
        append.run(JSON.stringify(step));
        if (step.answer === undefined) return worker.send(await Promise.all((step.tasks ?? []).map(run)));
        idle.push(worker);
        resolve(step.answer);
      });
    });
  run(task).then((answer) => {
    console.log(answer);
    for (const worker of idle) worker.kill();
  });
}

async function work(baseUrl) {
  const heard = () => new Promise((resolve) => process.once("message", resolve));
  const record = (step) => process.send(step) && heard();
  for (;;) {
    const messages = [{ role: "user", content: await heard() }];
    for (;;) {
      await record({ after: messages.at(-1) });
      const reply = await ask(baseUrl, messages);
      await record({ reply });
      if (messages.push(reply) && reply.tool_calls.length === 0) break;
      const args = reply.tool_calls.map((call) => JSON.parse(call.function.arguments));
      const answers = await record({ args, tasks: args.flatMap(({ task }) => task ?? []) });
      for (const [index, { id }] of reply.tool_calls.entries()) {
        const content = answers[index] ?? require("node:fs").readFileSync(args[index].path, "utf8");
        messages.push({ role: "tool", tool_call_id: id, content });
      }
    }
    process.send({ answer: messages.at(-1).content });
  }
}

async function ask(baseUrl, messages) {
  const stream = await new Promise((resolve) => {
    const request = require("node:http").request(`${baseUrl}/chat/completions`, { method: "POST" }, (response) => {
      let text = "";
      response.on("data", (chunk) => (text += chunk)).on("end", () => resolve(text));
    });
    request.end(JSON.stringify({ model: "model", stream: true, messages }));
  });
  const reply = { role: "assistant", content: "", tool_calls: [] };
  for (const [, event] of stream.matchAll(/^data: (\{.*)$/gm)) {
    const { content, tool_calls: calls = [] } = JSON.parse(event).choices[0]?.delta ?? {};
    reply.content += content ?? "";
    for (const { index, ...call } of calls) {
      if (reply.tool_calls[index]) reply.tool_calls[index].function.arguments += call.function.arguments;
      else reply.tool_calls[index] = call;
    }
  }
  return reply;
}

(process.send ? work : supervise)(...process.argv.slice(2));

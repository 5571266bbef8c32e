// Loaded first into each process. It samples the stack, and writes the profile on SIGUSR2: a worker has no normal exit.
const { renameSync, writeFileSync } = require("node:fs");
const { Session } = require("node:inspector");

const session = new Session();
session.connect();
session.post("Profiler.enable");
session.post("Profiler.setSamplingInterval", { interval: 250 });
session.post("Profiler.start");
process.on("SIGUSR2", () =>
  session.post("Profiler.stop", (_, { profile }) => {
    const file = `${process.env.BENCH}/${process.pid}.cpuprofile`;
    writeFileSync(`${file}.part`, JSON.stringify(profile));
    renameSync(`${file}.part`, file);
  }),
);

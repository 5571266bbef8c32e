# One Pi task under Brood's supervision, with Pi's own model, keys and extensions:
#
#   brood run --config examples/pi/config.yaml --agent pi "Make the tests pass"
#
# If Pi stalls or dies it goes on with the same conversation, and it is not done until `npm test` passes.

runtimes:
  pi: { protocol: pi, command: [pi] }

agents:
  pi:
    description: Does one coding task with Pi
    runtime: pi
    verify: npm test
    timeouts: { agent: 2h }

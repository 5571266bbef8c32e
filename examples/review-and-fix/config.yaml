# A reviewer finds faults, and a fixer for each works in a git worktree of its own. In your repository:
#
#   brood run --config PATH/TO/config.yaml "Review src/ and fix what is wrong"
#
# The fixes arrive in your working files, uncommitted. Copied to .brood/config.yaml, this needs `brood trust` once.

# worktreeSetup: npm ci   # If the tests need packages: a new worktree has no ignored files.

agents:
  lead:
    description: Has code reviewed, and its faults fixed
    prompt: >-
      Delegate the review to `reviewer`. Then delegate each fault that it reports to a `fixer` of its own, all in one
      reply. Merge each fixer that succeeds with the `agents` tool. After a conflict, give that fault to a new fixer.
      End by listing what was fixed and what was not.
    tools: [delegate, agents]

  reviewer:
    description: Reads code and reports its faults
    prompt: >-
      You review code and change nothing. For each fault, give the file, the line and an input that shows it. Leave
      out matters of taste.
    tools: [read, grep, find, ls]

  fixer:
    description: Fixes one fault, with a test
    prompt: You fix one fault, add a test that would have caught it, and change nothing else.
    tools: [read, grep, find, ls, edit, write, bash]
    isolation: worktree
    verify: npm test

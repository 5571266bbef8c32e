extensions: [./router.ts]
# In your own settings, say which model is the cheap one:
# modelAliases: { cheap: anthropic/claude-haiku-4-5 }

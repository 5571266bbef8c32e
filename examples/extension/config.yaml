extensions: [./todos.ts]

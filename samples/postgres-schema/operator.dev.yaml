log: { level: debug, format: text }
http: { port: 0 }
controllers:
  postgres-schema:
    dependents:
      role: { poll: 2s }
      schema: { poll: 2s }

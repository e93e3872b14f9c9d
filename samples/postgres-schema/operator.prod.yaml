log: { level: info, format: json }
leaderElection: { enabled: true }
controllers:
  postgres-schema:
    dependents:
      role: { poll: 1m, pollConcurrency: 4 }
      schema: { poll: 1m, pollConcurrency: 4 }

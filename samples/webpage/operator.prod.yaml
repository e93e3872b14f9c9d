log: { level: info, format: json }
leaderElection: { enabled: true }
controllers:
  webpage:
    dependents:
      deployment: { image: 'nginx:1.27-alpine' }

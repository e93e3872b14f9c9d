log: { level: info, format: json }
leaderElection: { enabled: true }

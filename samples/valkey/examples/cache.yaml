apiVersion: samples.example.com/v1
kind: Valkey
metadata:
  name: cache
spec:
  replicas: 2
  storage: 1Gi
  config:
    maxmemory: 100mb
    maxmemory-policy: allkeys-lru
  resources:
    requests: { cpu: 100m, memory: 128Mi }

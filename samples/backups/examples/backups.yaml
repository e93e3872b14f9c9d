apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: orders
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 1Gi } }
---
apiVersion: samples.example.com/v1
kind: Backup
metadata:
  name: weekly
spec:
  cron: 0 4 * * 0
  claim: orders
  keep: 4
---
apiVersion: samples.example.com/v2
kind: Backup
metadata:
  name: nightly
spec:
  schedule: { cron: 0 3 * * *, timeZone: Europe/Oslo }
  claim: orders

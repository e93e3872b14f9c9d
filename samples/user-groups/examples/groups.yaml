apiVersion: samples.example.com/v1
kind: UserGroup
metadata:
  name: readers
spec:
  members: [alice, bob]
  permissions: [read]
---
apiVersion: samples.example.com/v1
kind: UserGroup
metadata:
  name: writers
spec:
  members: [alice]
  permissions: [write]

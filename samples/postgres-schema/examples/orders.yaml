apiVersion: samples.example.com/v1
kind: PostgresSchema
metadata:
  name: orders
spec: {}

apiVersion: v1
kind: ConfigMap
metadata:
  name: dataset
data:
  rows: '1000'
---
# It becomes Ready after: kubectl create configmap thresholds
apiVersion: samples.example.com/v1
kind: Benchmark
metadata:
  name: nightly
spec:
  configMaps: [dataset, thresholds]

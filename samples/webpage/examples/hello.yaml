apiVersion: samples.example.com/v1
kind: WebPage
metadata:
  name: hello
spec:
  html: <h1>Hello from Tender</h1>
  host: hello.example.com

log: { level: debug, format: text }
http: { port: 0 }

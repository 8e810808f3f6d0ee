# Linear regression on random rows. The weights go to 0, 1, 2 .. 15.
name: example
replicas: 4
steps: 1000
checkpoint: {every: 1m}

program: step.mlir
args:
  - {name: w, kind: variable, value: 0}
  - {name: rate, kind: broadcast, value: 1e-4}
results:
  - {updates: w}
  - {name: loss}

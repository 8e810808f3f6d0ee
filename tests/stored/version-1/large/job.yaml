program: step.mlir
name: large
args:
- {name: total, kind: variable, value: 0}
- {name: x, kind: per_replica, from: rows.npy}
results:
- {updates: total}
steps: 6

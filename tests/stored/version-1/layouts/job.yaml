program: step.mlir
name: layouts
replicas: 2
cores: 2
options: {shard_updates_from: 0}
args:
- {name: w, kind: variable, value: 1, sharding: '{devices=[2,1]0,1}'}
- {name: s, kind: distributed, value: 2}
- {name: p, kind: variable, value: 3}
- {name: x, kind: per_replica, from: x.npy}
- {name: g, kind: per_replica, from: g.npy}
results:
- {updates: w}
- {updates: s}
- {updates: p, name: p}
steps: 6

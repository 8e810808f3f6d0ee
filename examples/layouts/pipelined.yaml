# Two replicas of a pipeline with two stages, which overlap on four micro-batches.
name: pipelined
replicas: 2
cores: 2
steps: 300
shuffle: true

program: micro_batches.mlir
args:
  - {name: [tokens, positions, 1.gain1, 1.qkv, 1.out, 1.gain2, 1.up, 1.down], kind: variable, sharding: "core 0"}
  - {name: [2.gain1, 2.qkv, 2.out, 2.gain2, 2.up, 2.down, gain, head], kind: variable, sharding: "core 1"}
  # Adam's moments take their layouts from the weights.
  - name: &weights [tokens, positions,
                    1.gain1, 1.qkv, 1.out, 1.gain2, 1.up, 1.down,
                    2.gain1, 2.qkv, 2.out, 2.gain2, 2.up, 2.down,
                    gain, head]
    prefix: m.
    kind: variable
    value: 0
  - {name: *weights, prefix: v., kind: variable, value: 0}
  - {name: step, kind: step}
  - {name: rate, kind: broadcast, value: 3e-3}
  - {name: text, kind: per_replica, from: ../../LICENSE, format: bytes, stride: 1}
results:
  - {updates: *weights}
  - {updates: *weights, prefix: m.}
  - {updates: *weights, prefix: v.}
  - {name: loss}

init:
  program: ../transformer/init.mlir
  args: [{name: seed, kind: seed}]
  results: [{updates: *weights}]

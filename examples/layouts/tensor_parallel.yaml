# Each core has the whole batch, and a quarter of each block's matrices.
name: tensor_parallel
cores: 4
options: {mesh: model=4}
steps: 300
shuffle: true

program: whole.mlir
args:
  - {name: [tokens, positions, 1.gain1], kind: variable}
  - {name: 1.qkv, kind: variable, sharding: "[_, model]"}
  - {name: 1.out, kind: variable, sharding: "[model, _]"}
  - {name: 1.gain2, kind: variable}
  - {name: 1.up, kind: variable, sharding: "[_, model]"}
  - {name: 1.down, kind: variable, sharding: "[model, _]"}
  - {name: 2.gain1, kind: variable}
  - {name: 2.qkv, kind: variable, sharding: "[_, model]"}
  - {name: 2.out, kind: variable, sharding: "[model, _]"}
  - {name: 2.gain2, kind: variable}
  - {name: 2.up, kind: variable, sharding: "[_, model]"}
  - {name: 2.down, kind: variable, sharding: "[model, _]"}
  - {name: [gain, head], kind: variable}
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
  - {name: text, kind: per_replica, from: ../../LICENSE, format: bytes, stride: 1, sharding: "replicated"}
results:
  - {updates: *weights}
  - {updates: *weights, prefix: m.}
  - {updates: *weights, prefix: v.}
  - {name: loss}

init:
  program: ../transformer/init.mlir
  args: [{name: seed, kind: seed}]
  results: [{updates: *weights}]

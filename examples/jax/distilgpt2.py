"""Fine-tunes distilbert/distilgpt2 from Hugging Face on a text, and samples before and after.

pip install huggingface_hub optax safetensors 'tokenizers>=1'
shoal exec --local 2 -- python examples/jax/distilgpt2.py
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from huggingface_hub import hf_hub_download
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

MODEL, LAYERS, HEADS = "distilbert/distilgpt2", 6, 12
LENGTH, ROWS_PER_DEVICE = 32, 2
TEXT = "A shoal is many fish that swim as one. When one fish is lost, the shoal swims on. "
Weights = dict[str, jax.Array]

mesh = Mesh(np.array(jax.devices()), ("data",))
optimizer = optax.adam(1e-4)


def norm(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    return jax.nn.standardize(x, epsilon=1e-5) * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def dense(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def features(weights: Weights, tokens: jax.Array) -> jax.Array:
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][: tokens.shape[1]]
    for block in (f"h.{layer}" for layer in range(LAYERS)):
        heads = dense(weights, f"{block}.attn.c_attn", norm(weights, f"{block}.ln_1", x))
        q, k, v = (part.reshape(*tokens.shape, HEADS, -1) for part in jnp.split(heads, 3, -1))
        attended = jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
        x += dense(weights, f"{block}.attn.c_proj", attended)
        hidden = jax.nn.gelu(dense(weights, f"{block}.mlp.c_fc", norm(weights, f"{block}.ln_2", x)))
        x += dense(weights, f"{block}.mlp.c_proj", hidden)
    return norm(weights, "ln_f", x)


@partial(jax.jit, donate_argnums=(0, 1))
def train_step(tuned: Weights, moments: Any, frozen: Weights, rows: jax.Array) -> tuple[Any, Any, jax.Array]:
    def loss_of(tuned: Weights) -> Any:
        logits = features(tuned | frozen, rows[:, :-1]) @ frozen["wte.weight"].T
        return optax.softmax_cross_entropy_with_integer_labels(logits, rows[:, 1:]).mean()

    loss, gradients = jax.value_and_grad(loss_of)(tuned)
    updates, moments = optimizer.update(gradients, moments)
    return optax.apply_updates(tuned, updates), moments, loss


@jax.jit
def complete(weights: Weights, tokens: jax.Array, start: int) -> jax.Array:
    def append(at: jax.Array, tokens: jax.Array) -> jax.Array:
        return tokens.at[at].set((weights["wte.weight"] @ features(weights, tokens[None])[0, at - 1]).argmax())

    return jnp.asarray(jax.lax.fori_loop(start, len(tokens), append, tokens))


def sample(weights: Weights, tokenizer: CompiledTokenizer, prompt: str) -> str:
    ids = tokenizer.encode(prompt).ids
    return repr(tokenizer.decode(complete(weights, np.pad(ids, (0, 12)), len(ids)).tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--text", type=Path, help="a file to learn from; default: two sentences")
    parser.add_argument("--prompt", default="A shoal is")
    parser.add_argument("--steps", type=int, default=12)
    options = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    text = np.array(tokenizer.encode(options.text.read_text() if options.text else TEXT * 8).ids)
    stored = load_file(hf_hub_download(MODEL, "model.safetensors"))
    stored = {name.removeprefix("transformer."): w for name, w in stored.items() if not name.endswith(".attn.bias")}
    tuned = jax.device_put(stored, NamedSharding(mesh, P()))
    del stored
    print("before:", sample(tuned, tokenizer, options.prompt), flush=True)

    frozen = {name: tuned.pop(name) for name in ("wte.weight", "wpe.weight")}
    moments, random = optimizer.init(tuned), np.random.default_rng(0)
    for step in range(options.steps):
        starts = random.integers(len(text), size=(ROWS_PER_DEVICE * mesh.size, 1))
        rows = jax.device_put(text.take(starts + np.arange(LENGTH + 1), mode="wrap"), NamedSharding(mesh, P("data")))
        tuned, moments, loss = train_step(tuned, moments, frozen, rows)
        print(f"step {step}: loss {loss:.4f}", flush=True)
    print("after:", sample(tuned | frozen, tokenizer, options.prompt))


if __name__ == "__main__":
    main()

"""The training step in PyTorch, as one process of several: `FOLDER RENDEZVOUS_FILE RANK OUT`.

DDP, or FSDP2 for a sharded workload, over gloo; fused AdamW; fused attention; convolutions with channels last.
"""

import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn import functional as F

from tests.bench.turns import read_workload, train


def parameters(weights):
    """From JAX's layouts: a matrix is inputs by outputs, and a filter is height, width, inputs, outputs."""

    def convert(weight):
        if weight.ndim == 4:
            return weight.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        return weight.t().contiguous()

    return nn.ParameterList(convert(torch.tensor(weight)) for weight in weights)


def gelu(x):
    return F.gelu(x, approximate="tanh")


def layer_norm(x, gain):
    return F.layer_norm(x, gain.shape, 1 + gain)


class Perceptron(nn.Module):
    def __init__(self, workload):
        super().__init__()
        self.weights = parameters(workload.weights)

    def forward(self, images, labels):
        w1, b1, w2, b2, w3, b3 = self.weights
        x = gelu(F.linear(gelu(F.linear(images.flatten(1) * (1 / 255), w1, b1)), w2, b2))
        return F.cross_entropy(F.linear(x, w3, b3), labels)


class ResidualNet(nn.Module):
    def __init__(self, workload):
        super().__init__()
        self.weights = parameters(workload.weights)

    def forward(self, images, labels):
        *stages, w, b = self.weights
        x = images[..., None].permute(0, 3, 1, 2) * (1 / 255)
        for down, gain1, k1, gain2, k2 in stages[:5], stages[5:]:
            x = F.conv2d(F.pad(x, (0, 1, 0, 1)), down, stride=2)
            y = F.conv2d(F.group_norm(x, 4, 1 + gain1).relu(), k1, padding=1)
            x = x + F.conv2d(F.group_norm(y, 4, 1 + gain2).relu(), k2, padding=1)
        return F.cross_entropy(F.linear(x.relu().mean((2, 3)), w, b), labels)


class Block(nn.Module):
    def __init__(self, weights, head_width):
        super().__init__()
        self.weights, self.head_width = parameters(weights), head_width

    def forward(self, x):
        gain1, qkv, out, gain2, up, down = self.weights
        parts = F.linear(layer_norm(x, gain1), qkv).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (-1, self.head_width)).transpose(1, 2) for part in parts)
        x = x + F.linear(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2), out)
        return x + F.linear(gelu(F.linear(layer_norm(x, gain2), up)), down)


class Transformer(nn.Module):
    def __init__(self, workload):
        super().__init__()
        tokens, positions, *blocks, gain, head = workload.weights
        self.weights = parameters([tokens.T, positions.T, gain, head])
        self.blocks = nn.Sequential(*(Block(blocks[i : i + 6], workload.head_width) for i in range(0, len(blocks), 6)))

    def forward(self, text):
        tokens, positions, gain, head = self.weights
        x = self.blocks(F.embedding(text[:, :-1], tokens) + positions)
        return F.cross_entropy(F.linear(layer_norm(x, gain), head).flatten(0, 1), text[:, 1:].flatten())


def distribute(model, workload):
    if not workload.sharded:
        return nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    mesh = init_device_mesh("cpu", (workload.workers,))
    for module in *model.blocks, model:
        fully_shard(module, mesh=mesh, reshard_after_forward=False)  # faster, where there is memory for it
    return model


def main(folder, rendezvous, rank, out):
    workload, rank = read_workload(folder), int(rank)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    dist.init_process_group("gloo", f"file://{rendezvous}", world_size=workload.workers, rank=rank)
    family = {"mlp": Perceptron, "resnet": ResidualNet, "transformer": Transformer}[workload.family]
    model = distribute(family(workload), workload)
    optimizer = torch.optim.AdamW(model.parameters(), workload.rate, weight_decay=workload.weight_decay, fused=True)
    batches = [[torch.tensor(array).chunk(workload.workers)[rank] for array in batch] for batch in workload.batches]
    batches = [[*batch[:-1], batch[-1].long()] for batch in batches]
    del workload.weights, workload.batches

    def step(number):
        loss = model(*batches[number % len(batches)])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    train(step, out)


if __name__ == "__main__":
    main(*sys.argv[1:])

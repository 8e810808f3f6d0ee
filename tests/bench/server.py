"""Contenders that stay up between measurements, asleep on a pipe while the others are measured."""

import os
import select
import subprocess
from contextlib import ExitStack, contextmanager

from cluster import BUILD, command_line, environment

PATIENCE = 120


@contextmanager
def serve(folder, commands, ranks=1, variables=None):
    """Starts `commands`, each with `folder` as its last word, and yields a function that makes a request.

    Each rank reads the requests from the pipe of its number in `folder`, until that closes. The first command answers
    each with a line of numbers.
    """
    folder.mkdir()
    with ExitStack() as stack:
        processes, pipes = [], []

        def stop():
            for process in processes:
                try:
                    process.wait(10)
                except subprocess.TimeoutExpired:
                    process.terminate()
                    process.wait()
                process.stdout.close()

        stack.callback(stop)
        for rank in range(ranks):
            os.mkfifo(folder / str(rank))
            pipes.append(os.open(folder / str(rank), os.O_RDWR))
            stack.callback(os.close, pipes[-1])
        for command in commands:
            words = [str(word) for word in (*command, folder)]
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
            processes.append(subprocess.Popen(words, env=environment(variables), text=True, **streams))

        def ask(*words):
            request = " ".join(map(str, words))
            for pipe in pipes:
                os.write(pipe, f"{request}\n".encode())
            answers = processes[0].stdout
            while select.select([answers], [], [], PATIENCE)[0] and (line := answers.readline()):
                if line[0].isdigit():  # gloo has lines of its own
                    return [float(word) for word in line.split()]
            raise RuntimeError(f"{commands[0]} did not answer: {request}")

        yield ask


@contextmanager
def local_cluster(variables=None):
    """Two workers with a core each. Yields the variables by which a client finds them."""
    line = command_line(["local", "--workers", 2, "--threads", 1, "--pin", "--attached"])
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(line, env=environment(variables), text=True, **streams) as process:
        yield dict(process.stdout.readline().rstrip().split("=", 1) for _ in range(2))


@contextmanager
def serve_shoal(folder, own_cluster):
    """programs/launch.c, on a cluster of its own. A request starts with the program's name and its text."""
    with own_cluster as cluster, serve(folder, [[BUILD / "bench" / "launch"]], 1, cluster) as ask:

        def launch(name, program, *words):
            (folder / name).write_text(program)
            return ask(name, *words)

        yield launch


def collective(op, result, operand, operand_type, result_type, attributes=""):
    """A line of StableHLO: a collective across both replicas, which adds if it reduces."""
    element = "tensor<i32>" if "i32" in operand_type else "tensor<f32>"
    add = f"%sum = stablehlo.add %a, %b : {element}\nstablehlo.return %sum : {element}"
    region = f"({{ ^bb0(%a: {element}, %b: {element}):\n{add} }})" if "reduce" in op else ""
    groups = "replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>"
    return (
        f'{result} = "stablehlo.{op}"({operand}) {region} {{{attributes}{groups}}} : ({operand_type}) -> {result_type}'
    )

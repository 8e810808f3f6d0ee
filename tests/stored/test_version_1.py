"""What the release ee31adc stored opens, whole. samples.py made version-1/ with its programs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
import zmq
from cluster import Cluster, shoal
from jobs import read_lines, read_variables, summing_job
from safetensors import deserialize
from saved import sharing_cluster
from traces import Trace
from zmq.utils import z85

from tests.stored.samples import SAVED_STEP, TYPES, first_value, seeded_bytes, variable_name, write_large_data

SAMPLES = Path(__file__).parent / "version-1"
pytestmark = pytest.mark.sanitize


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with sharing_cluster(tmp_path_factory) as cluster:
        yield cluster


def copy_of(job, tmp_path):
    return shutil.copytree(SAMPLES / job, tmp_path / job)


def resume(cluster, folder, *flags):
    done = cluster.run(folder / "job.yaml", folder / "out", *flags)
    assert f"going on from the checkpoint of step {SAVED_STEP}" in done.stderr
    assert "of an earlier release, whose numerics differ" in done.stderr and not list(folder.glob("out/earlier-*"))
    return done.stderr


@pytest.mark.parametrize("writer", ["client", "workers"])
def test_a_checkpoint_of_sharded_and_distributed_variables_resumes(cluster, tmp_path, writer):
    folder = copy_of("layouts", tmp_path)
    if writer == "workers":
        shutil.rmtree(folder / "out" / "checkpoints")
        shutil.copytree(folder / "shared" / "layouts", cluster.folder / "data" / "layouts")
    resume(cluster, folder, *(["--data-dir", cluster.folder / "data"] if writer == "workers" else []))
    x, g = np.load(folder / "x.npy").reshape(6, 2, 5, 7), np.load(folder / "g.npy").reshape(6, 2, 16)
    s = 2 + np.cumsum(x, axis=0, dtype=np.uint32)
    p = 3 - np.cumsum(g.sum(axis=1), axis=0)
    saved = read_variables(folder / "out")
    assert (saved["w"] == 1 ^ np.bitwise_xor.reduce(s.sum(axis=1, dtype=np.uint32))).all()
    assert (saved["s"] == s[-1]).all() and (saved["p"] == p[-1]).all()
    assert read_lines(folder / "out") == [{"step": step, "p": [p[step].tolist()] * 2} for step in range(6)]


def check_turned(out, turns):
    saved = dict(deserialize((out / "variables.safetensors").read_bytes()))
    assert len(saved) == len(TYPES)
    for kind, dtype in TYPES.items():
        expected = np.roll(np.array(first_value(kind)).astype(dtype), -turns)
        assert bytes(saved[variable_name(kind)]["data"]) == expected.tobytes(), kind


def test_a_checkpoint_of_every_element_type_resumes(cluster, tmp_path):
    folder = copy_of("types", tmp_path)
    resume(cluster, folder)
    check_turned(folder / "out", SAVED_STEP + 1)


def test_saved_variables_of_every_element_type_start_another_job(cluster, tmp_path):
    folder = copy_of("types", tmp_path)
    job = yaml.safe_load((folder / "job.yaml").read_text())
    job["args"] = [{"name": job["results"][0]["updates"], "kind": "variable", "from": "out/variables.safetensors"}]
    (folder / "next.yaml").write_text(yaml.safe_dump(job | {"steps": 1}))
    cluster.run(folder / "next.yaml", tmp_path / "out")
    check_turned(tmp_path / "out", SAVED_STEP + 1)


def test_a_checkpoint_of_a_job_with_large_data_resumes(cluster, tmp_path):
    folder = copy_of("large", tmp_path)
    rows = write_large_data(folder)
    assert "compared by samples" in resume(cluster, folder)
    assert (read_variables(folder / "out")["total"] == rows[:6, :4].sum(axis=0, dtype=np.uint32)).all()
    (folder / "rows.npy").unlink()


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_recording_replays_to_its_own_results(device):
    text = shoal("replay", SAMPLES / "step-1.recording", "--device", device).stdout
    assert text.endswith("12 results, 0 differ, 0 not finite\n")


def test_a_trace_is_read_and_is_known_for_one(cluster, tmp_path):
    path = Path(shutil.copy(SAMPLES / "trace.json", tmp_path))
    old = Trace(path)
    assert sorted({span.args["step"] for span in old.find("launch")}) == list(range(SAVED_STEP))
    cluster.run(summing_job(tmp_path, steps=1), tmp_path / "out", "--trace", path)
    assert Trace(path).jobs.isdisjoint(old.jobs)


def write_keys(folder):
    """As `shoal keygen` and `shoal keys add ann` wrote them under the umask 022. Returns the holders' public keys."""

    def write(path, role, form, key, rights=""):
        path.write_text(f"shoal-key 1\nrole {role}\n{form} {key.hex()}\n{rights}")
        path.chmod(0o600 if form == "secret" else 0o644)

    def make_folder(name, role):
        secret = seeded_bytes(name, 32)
        (folder / name).mkdir(0o700)
        write(folder / name / "secret.key", role, "secret", secret)
        return z85.decode(zmq.curve_public(z85.encode(secret)))

    folder.mkdir(0o755)
    coordinator, holders = make_folder("coordinator", "coordinator"), {}
    for place, role, name in [
        ("worker", "worker", "default"),
        ("client", "client", "default"),
        ("ann", "client", "ann"),
    ]:
        public = make_folder(place, role)
        rights = "rights operator\n" if place == "client" else ""
        write(folder / place / "coordinator.pub", "coordinator", "public", coordinator)
        write(folder / "coordinator" / f"{role}.{name}.pub", role, "public", public, rights)
        holders["operator" if rights else role, name] = public.hex()
    return holders


def test_keys_admit_their_holders_with_their_rights(tmp_path):
    keys = tmp_path / "keys"
    holders = write_keys(keys)
    listed = json.loads(shoal("keys", "list", "--keys", keys, "--json").stdout)
    assert {(key["role"], key["name"]): key["public_key"] for key in listed} == holders
    with Cluster(tmp_path, workers=1) as cluster:
        ann = ["--coordinator", cluster.address, "--keys", keys / "ann"]
        shoal("run", summing_job(tmp_path, steps=2), *ann, "--out", tmp_path / "out")
        assert read_variables(tmp_path / "out")["total"] == sum(range(17))
        assert "operator" in shoal("drain", "w0", *ann, status=1).stderr
        shoal("drain", "w0", *cluster.flags)
        cluster.processes["w0"].wait()

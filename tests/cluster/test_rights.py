"""What each kind of key may not do. Ann's job runs beside every test, and ends with the bytes of an undisturbed run."""

import json
import random

import pytest
from cluster import FULL, shoal
from jobs import program, summing_job
from peer import ACCEPTED, F32, SCHEMAS, U8, WHOLE, WRONG_SECRET, await_hang_up, encode, fingerprint
from safetensors.numpy import load_file
from tenants import SharedCluster, while_ann_trains

CONSTANT = program({}, {"c": "i32"}, "  %c = stablehlo.constant dense<987654321> : tensor<i32>")
SOURCE = encode("source", program=CONSTANT.encode(), topology=[1, 1, 1, 1])


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    with while_ann_trains(tmp_path_factory.mktemp("rights")) as cluster:
        yield cluster


@pytest.fixture
def cluster(training):
    with training.leaving_ann_alone():
        yield training


def anns_stamp(cluster):
    job = cluster.anns_job()
    return {"job": int(job["job"], 16), "epoch": job["epoch"], "sequence": 1 << 40}


def stamped_messages():
    return [name for name, (_, fields) in SCHEMAS.items() if "stamp" in fields and name != "open"]


def test_a_workers_key_cannot_submit_or_see_jobs(cluster):
    with cluster.job("worker") as job:
        job.ask_to_open()
        assert job.await_goodbye() == "a worker's key cannot submit or see jobs"
    with cluster.peer("worker") as peer:
        peer.send("status_query", cancel_job=anns_stamp(cluster)["job"])
        assert peer.await_goodbye() == "a worker's key cannot submit or see jobs"
    with cluster.peer("worker") as spy:
        spy.send_frame(encode("roster_query") + encode("status_query"))
        spy.await_goodbye()
    assert job.inbox == peer.inbox == spy.inbox == []


@pytest.mark.parametrize("user", ["bob", "client"])
def test_a_clients_key_cannot_join_as_a_worker(cluster, user):
    with cluster.peer(user) as peer:
        peer.send("join", node=5, name="w0")
        assert peer.await_goodbye() == "a client's key cannot join as a worker"


def test_the_role_and_the_rights_are_those_in_the_coordinators_folder(cluster, tmp_path):
    (tmp_path / "coordinator.pub").write_text((cluster.keys / "bob/coordinator.pub").read_text())
    secret, line = (cluster.keys / "bob/secret.key").read_text(), ["--coordinator", cluster.address, "--keys", tmp_path]
    (tmp_path / "secret.key").touch(0o600)
    (tmp_path / "secret.key").write_text(secret + "rights operator\n")
    assert "needs an operator's key" in shoal("drain", "w0", *line, status=1).stderr
    (tmp_path / "secret.key").write_text(secret.replace("role client", "role worker"))
    assert "a client's key cannot join as a worker" in shoal("worker", *line, status=1, timeout=20).stderr


def test_a_worker_cannot_displace_one_of_another_key_or_speak_for_a_job_that_it_lacks(cluster):
    cluster.add_key("rack-2", "--role", "worker")
    with cluster.peer("rack-2") as peer:
        peer.send("join", node=5, name="w0")
        assert "a worker with another key has this name" in peer.expect("dismiss")["reason"]
    stamp = anns_stamp(cluster) | {"sequence": 0}
    with cluster.peer("rack-2") as peer:
        peer.send("join", node=5, name="outsider", draining=True)
        peer.send_frame(b"".join(encode(name, stamp=stamp) for name in stamped_messages()))
        peer.send("status_query")
        peer.await_goodbye()


def test_a_user_sees_only_the_outline_of_anothers_job(cluster):
    job = cluster.anns_job()
    with cluster.peer("bob") as bob:
        answer = bob.status(history=True)
        (seen,) = answer["jobs"]
        assert seen.keys() == {"job", "state", "devices", "workers", "min_workers"}
        assert "anns-secret-model" not in str(answer) and "'ann'" not in str(answer)
    assert job["job"] in shoal("status", *cluster.as_user("bob")).stdout
    (own,) = json.loads(shoal("jobs", "--json", *cluster.as_user("ann")).stdout)
    assert own["name"] == job["name"] == "anns-secret-model" and own["step"] > 0


def test_only_an_operator_drains_workers_and_cancels_the_jobs_of_others(cluster):
    bob, anns = cluster.as_user("bob"), cluster.anns_job()["job"]
    assert "was not opened with this key" in shoal("cancel", anns, *bob, status=1).stderr
    assert "needs an operator's key" in shoal("drain", "w0", *bob, status=1).stderr
    cluster.add_key("root", "--role", "operator")
    for canceller in ("bob", "root", "client"):
        with cluster.job("bob") as job:
            job.open()
            shoal("cancel", "by-hand", *cluster.as_user(canceller))
            assert job.expect("end")["error"] == "the job was cancelled"
    spare = cluster.start_worker("spare")
    cluster.await_workers(4)
    shoal("drain", "spare", *cluster.as_user("root"))
    spare.wait()


def test_an_ordinary_user_trains_and_checkpoints(cluster, tmp_path):
    job = summing_job(tmp_path, steps=5, name="bobs", checkpoint={"every": 5})
    flags = ["--out", tmp_path / "out", "--max-workers", 1, "--data-dir", cluster.folder / "data"]
    shoal("run", job, *cluster.as_user("bob"), *flags)
    assert load_file(tmp_path / "out/variables.safetensors")["total"] == 820
    assert list((cluster.folder / "data/bobs").glob("step-*/device-0.safetensors"))


def test_no_message_reaches_anothers_job(cluster):
    stamp = anns_stamp(cluster)
    extras = {"fetch": {"id": 1, "relay": True}, "release": {"ids": list(range(1, 99))}}
    frame = b"".join(encode(name, stamp=stamp, **extras.get(name, {})) for name in stamped_messages() if name != "end")
    with cluster.peer("bob") as peer, cluster.job("bob") as job:
        for sender in (peer, job.open()):
            sender.send_frame(frame + encode("end", stamp=stamp))
            sender.send("status_query")
            while "cluster_status" not in dict(sender.inbox):
                sender.receive()
            assert {name for name, _ in sender.inbox} <= {"cluster_status", "usage", "end"}
    with cluster.job("bob") as job:
        job.id, job.epoch = stamp["job"], stamp["epoch"]
        job.ask_to_open()
        assert job.expect("end")["error"] == "the job's secret is wrong"
        job.await_goodbye()


def test_a_jobs_secret_is_of_no_use_to_another_user(cluster):
    with cluster.job("client") as owner, cluster.job("bob", owner.secret) as thief:
        thief.epoch = owner.open().epoch
        thief.ask_to_open()
        assert thief.expect("end")["error"] == "the job was opened with another key"
        thief.await_goodbye()
        owner.put(1, b"still mine")


def test_a_tensors_checksum_does_not_fetch_it_for_another_job(cluster):
    with cluster.job("client") as owner, cluster.job("bob") as thief:
        owner.open(copies=3).put(1, b"private")
        shards = owner.snapshot()
        owner.ask_to_open(shards=shards, copies=3, kind="none here")  # its copies stay, and its worker is free
        owner.expect("waiting")
        thief.ask_to_open(shards=shards, copies=3)
        assert "on no worker that is here" in thief.expect("waiting")["reason"]
        thief.open(copies=3)
        folder = cluster.folder / "data/thief"
        (folder / "step").mkdir(parents=True)
        (folder / f".job-{thief.id:016x}").touch()
        thief.command("save", folder="thief", checkpoint="step", file="loot", shards=shards, names=["t"])
        assert "missing or damaged" in thief.expect("saved")["error"]
        assert list((folder / "step").iterdir()) == []
        thief.send("end")
        owner.open(shards=shards).command("fetch", id=1, relay=True)
        assert owner.expect("chunk")["data"] == b"private"


@pytest.mark.sanitize
def test_a_programs_key_neither_reads_it_nor_blocks_it(cluster):
    key = fingerprint(SOURCE)
    with cluster.job("bob") as thief, cluster.job("client") as owner:
        thief.open().command("prepare", key=[key[0] ^ 1, key[1]])  # would take the same place in a shared cache
        thief.expect("missing")
        owner.ask_to_open(kind="none here")
        owner.send("compile", key=key, source=SOURCE)
        compiled = owner.expect("compiled")
        assert b"987654321" in compiled["sealed_plan"]
        for known in (key, compiled["plan_key"]):
            thief.send("compile", key=known)
            assert thief.expect_any("missing", "compiled") == ("missing", {"key": known})
        thief.open().command("launch", key=compiled["plan_key"], results=[1])
        assert thief.expect_any("missing", "done")[0] == "missing"
        owner.send("compile", key=key)
        assert owner.expect_any("missing", "compiled") == ("compiled", compiled)


def test_a_gap_between_chunks_does_not_show_a_workers_old_memory(cluster):
    with cluster.job("bob") as job:
        job.open().command("put", id=1, devices=[0], shape={"dtype": U8, "dims": [16384]})
        for offset in (0, 16383):
            job.send("chunk", stamp=job.stamp(1), node=job.worker["node"], offset=offset, total=16384, data=b"x")
        name, answer = job.expect_any("done", "failed")
        assert name == "failed" and "out of order" in answer["error"]


def test_a_clients_link_secret_serves_only_as_the_client_of_its_own_job(cluster):
    stamp = anns_stamp(cluster)
    anns = next(worker for worker in cluster.status()["workers"] if worker["name"] in cluster.anns_job()["workers"])
    with cluster.job("bob") as job:
        job.open()
        links = [job.link(), job.link(node=5), job.link(node=5, purpose=1), job.link(purpose=1)]
        links.append(job.link({"address": anns["address"], "node": 5}, job=stamp["job"], epoch=stamp["epoch"]))
        assert [link.verdict for link in links] == [ACCEPTED] + [WRONG_SECRET] * 4
    for link in links:
        await_hang_up(link.socket)


@pytest.mark.sanitize
def test_tensors_that_no_command_takes_end_their_job(cluster):
    with cluster.job("bob") as job:
        link = job.open().link()
        link.write(b"".join(link.seal(WHOLE, key) for key in range(1, 2051)))
        assert "no command takes" in job.expect("end")["error"]
        await_hang_up(link.socket)


@pytest.mark.parametrize(("user", "state"), [("bob", "idle"), ("client", "set aside")])
def test_only_an_operators_fault_report_keeps_other_jobs_off_a_worker(tmp_path, user, state):
    with SharedCluster(tmp_path, workers=2) as cluster:
        cluster.add_key("bob")
        with cluster.job(user) as job:
            reported = job.open().worker
            job.send("fault_report", stamp=job.stamp(), node=reported["node"])
            assert job.open().worker != reported
            assert {worker["name"]: worker["state"] for worker in job.status()["workers"]}[reported["name"]] == state


def test_a_worker_writes_only_in_the_folder_that_permits_the_job(cluster, tmp_path):
    data, outside = cluster.folder / "data", tmp_path / "outside"
    with cluster.job("bob") as job:
        job.open().put(1, b"mine")
        shards = job.snapshot()
        for folder in (data / "own", data / "anns", outside, data, cluster.folder):
            (folder / "step").mkdir(parents=True)
            (folder / f".job-{anns_stamp(cluster)['job'] if folder.name == 'anns' else job.id:016x}").touch()
        (outside / "target").write_text("untouched")
        (data / "link").symlink_to(outside)
        (data / "own/link").symlink_to(outside)
        (data / "own/step/soft").symlink_to(outside / "target")
        (data / "own/step/hard").hardlink_to(outside / "target")

        def save(folder, checkpoint, file):
            job.command("save", folder=folder, checkpoint=checkpoint, file=file, shards=shards, names=["t"])
            return job.expect("saved").get("error", "")

        for bad in ("..", ".", "", "../data/own", str(outside), "own/../..", "x" * 200):
            assert "must stay in the data folder" in save(bad, "step", "loot")
            assert "must stay in the data folder" in save("own", bad, "loot")
            assert not bad or "must stay in the data folder" in save("own", "step", bad)
        for path in (("link", "step"), ("own", "link"), ("anns", "step")):
            assert "does not share" in save(*path, "loot")
        for name in ("plain", "soft", "hard"):
            assert save("own", "step", name) == ""
            assert load_file(data / "own/step" / name)["t"].tobytes() == b"mine"
    assert (outside / "target").read_text() == "untouched"
    assert [*tmp_path.rglob("loot*"), *cluster.folder.rglob("loot*")] == []


def random_fields(rng, name, known):
    """Values that are near to right, and so get past the first check."""

    def number():
        return rng.choice([0, 0, 1, 1, 2, 3, 4, F32, 1 << 31, (1 << 62) + 1, (1 << 63) - 1])

    makers = {
        "U64": number,
        "I64": lambda: number() - 1,
        "F64": rng.random,
        "BOOL": lambda: rng.random() < 0.5,
        "DIGEST": lambda: rng.choice(known["DIGEST"]),
        "STR": lambda: rng.choice(["", "a", "..", "%s%n"]),
        "STRS": lambda: ["a"] * rng.randrange(3),
        "BYTES": lambda: bytes(rng.choice([0, 1, 4, 9000])),
        "INTS": lambda: [rng.choice([0, 0, 1, 1, 2, -1, 1 << 40]) for _ in range(rng.choice([0, 1, 1, 1, 2]))],
    }
    fields = {}
    for field, (_, form, kind) in SCHEMAS[name][1].items():
        if field in known and rng.random() < 0.8:
            fields[field] = rng.choice(known[field])
        elif form == "FIELD":
            fields[field] = makers[kind]()
        elif form == "NESTED":
            fields[field] = random_fields(rng, kind, known)
        else:
            fields[field] = [random_fields(rng, kind, known) for _ in range(rng.randrange(3))]
    return fields


def goes_on(job):
    """Whether a good command still completes in this epoch."""
    job.command("put", id=9, devices=[0], shape={"dtype": F32}, is_inline=True, data=bytes(4))
    while job.goodbye is None and not {"end", "failed", "restart", "missing"} & dict(job.inbox).keys():
        if any(name == "done" and fields["stamp"] == job.stamp(job.sequence) for name, fields in job.inbox):
            return True
        job.receive()
    return False


@pytest.mark.sanitize
def test_random_commands_harm_only_their_own_job(cluster):
    step = program({"x": "f32"}, {"y": "f32"}, "  %y = stablehlo.add %x, %x : tensor<f32>")
    source = encode("source", program=step.encode(), topology=[2, 1, 1, 1], replicas=2)
    commands = ["prepare", "put", "copy", "fetch", "launch", "release", "snapshot", "keep", "save", "chunk"]
    others = sorted(SCHEMAS.keys() - {"join", "open", "status_query", "fault_report"})
    known = {"shape": [{"dtype": F32}, {"dtype": U8, "dims": [4]}], "devices": [[0], [1], [0, 1]], "device": [0, 1]}
    known |= {"id": [1, 2], "from": [1, 2], "arguments": [[1], [2]], "results": [[1], [2]], "from_device": [0, 1]}
    answers = set()
    for seed in range(3000 if FULL else 100):
        rng = random.Random(seed)
        with cluster.job("bob") as job:
            job.open(devices=2).send("compile", key=fingerprint(source), source=source)
            known["DIGEST"] = [job.expect("compiled")["plan_key"], fingerprint(source)] * 3 + [[1, 2]]
            for id in (1, 2):
                job.command("put", id=id, devices=[0, 1], shape={"dtype": F32}, is_inline=True, data=bytes(4))
            while job.sequence < 60 and goes_on(job):
                name = rng.choice(commands if rng.random() < 0.8 else others)
                fields = random_fields(rng, name, known if name in commands else {"DIGEST": known["DIGEST"]})
                job.sequence += 1
                fields |= {"stamp": job.stamp(job.sequence)} if "stamp" in fields else {}
                fields |= {"shards": []} if name == "launch" and rng.random() < 0.8 else {}
                fields |= {"node": 0 if name == "fetch" else job.worker["node"]} if "node" in fields else {}
                job.send(name, **fields)
            answers |= dict(job.inbox).keys()
    assert answers >= {"done", "chunk", "manifest", "saved", "failed", "missing", "end"}

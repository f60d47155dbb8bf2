"""explain says which request it was, and follows one through a queue or a spin."""
import pytest

from support.harness import tracemark
from support.synthetic import MS, START, US
from support.workloads import Machine


def by_index(result):
    return {frame["index"]: frame for frame in result["frames"]}


def first_cause(frame, *keys):
    return [frame["causes"][0][key] for key in ("kind", "reason", *keys)]


def serve(machine, service, first_id=0, count=100):
    """A request every 2 ms, for one worker behind a queue."""
    acceptor, worker = machine.thread("acceptor"), machine.thread("worker")
    for index in range(count):
        acceptor.now = START + (index + 1) * 2 * MS
        acceptor.marker("S", "request", first_id + index)
        worker.sleep_until(acceptor.now, acceptor)
        with worker.block("handle"):
            service(worker, index)
        worker.marker("F", "request", first_id + index)


def stall_once(worker, index):
    if index == 50:
        worker.sleep("backend", 30 * MS)
    worker.run("cache", MS)


def test_a_request_behind_a_slow_one_was_queued(tmp_path):
    machine = Machine()
    serve(machine, stall_once)
    frames = by_index(machine.explain(tmp_path, "--frame-block", "request", "--top", 100))
    assert first_cause(frames[50], "block", "excess_ns") == ["sleep", None, "backend", 30 * MS]
    assert first_cause(frames[52], "block", "queued_behind", "queued_count", "time_ns") == \
        ["thread", "queued", None, 50, 2, 28 * MS]
    assert frames[52]["causes"][0]["sentences"][0] == \
        'queued for thread "worker", behind 2 others, above all request 50'
    assert frames[52]["causes"][0]["chain"][0]["block"] == "backend"
    assert "others that had piled up behind request 50" in frames[70]["causes"][0]["sentences"][0]


def test_the_victims_of_one_stall_are_one_incident(tmp_path):
    machine = Machine()
    serve(machine, stall_once)
    result = machine.explain(tmp_path, "--frame-block", "request")
    queued, culprit = result["groups"]
    assert [queued[key] for key in ("reason", "frame_count", "incident_count", "held_up_by")] == \
        ["queued", 29, 1, 1]
    assert (culprit["block"], culprit["frames"]) == ("backend", [50])
    assert len({frame["incident"] for frame in result["frames"]}) == 1
    text = tracemark("explain", machine.path, "--frame-block", "request", "--top", 10).stdout
    assert text.count(" took ") == 1 and "the same stall held up request 51" in text


def told_groups(result):
    """Each culprit's block and count, with the number of frames that it held up."""
    groups = result["groups"]
    return [(group["block"], group["frame_count"],
             sum(other["frame_count"] for other in groups if other["held_up_by"] == position))
            for position, group in enumerate(groups) if group["held_up_by"] is None]


def test_victims_are_told_with_the_cause_that_they_queued_behind(tmp_path):
    def service(worker, index):
        if index % 200 == 50:
            worker.sleep("backend", 31 * MS)
        worker.run("compress" if index % 200 == 150 else "cache",
                   (31 if index % 200 == 150 else 1) * MS)

    machine = Machine()
    serve(machine, service, count=2000)
    assert told_groups(machine.explain(tmp_path, "--frame-block", "request")) == \
        [("backend", 10, 300), ("compress", 10, 290)]


def test_on_a_busy_machine_the_victims_of_all_rivals_are_one_group(tmp_path):
    def service(worker, index):
        if index % 50 == 7:
            worker.yield_to("abcdefgh"[index // 50], 100 + index, 10 * MS)
        worker.run("cache", MS)

    machine = Machine()
    serve(machine, service, count=400)
    result = machine.explain(tmp_path, "--frame-block", "request")
    assert (told_groups(result), len(result["groups"])) == ([("handle", 8, 72)], 2)


@pytest.mark.parametrize("second, victims", [(52, [52, 1]), (75, [24, 29])])
def test_a_stall_inside_a_backlog_is_a_cause_of_its_own(tmp_path, second, victims):
    def service(worker, index):
        if index == second:
            worker.run("compress", 25 * MS)
        stall_once(worker, index)

    machine = Machine()
    serve(machine, service, count=400)
    groups = told_groups(machine.explain(tmp_path, "--frame-block", "request"))
    assert sorted(block for block, _, _ in groups) == ["backend", "compress"]
    assert [count for _, _, count in groups] == victims
    text = tracemark("explain", machine.path, "--frame-block", "request", "--top", 100).stdout
    assert text.count("over the median") == 2 and "running compress" in text


def test_requests_are_narrowed_to_the_thread_that_ends_them_too(tmp_path):
    machine = Machine()
    serve(machine, stall_once)
    result = machine.explain(tmp_path, "--frame-block", "request", "--thread", "worker")
    assert result["frame_count"] == 100


@pytest.mark.parametrize("slow_client", [0, 2, 4])
def test_a_command_that_an_event_loop_runs_before_any_reply_is_its_own_work(tmp_path, slow_client):
    """As in Redis, which is never idle under load."""
    machine = Machine()
    loop = machine.thread("loop")
    for batch in range(40):
        ids = range(batch * 5, batch * 5 + 5)
        for id_ in ids:
            loop.marker("S", "request", id_)
            is_slow = id_ == 100 + slow_client
            loop.run("keys" if is_slow else "get", 30 * MS if is_slow else 20 * US)
        with loop.block("reply"):
            for id_ in reversed(ids):
                loop.now += 10 * US
                loop.marker("F", "request", id_)
    result = machine.explain(tmp_path, "--frame-block", "request", "--over", "10ms")
    assert told_groups(result) == [("keys", 1, slow_client)]
    frames = by_index(result)
    assert first_cause(frames.pop(100 + slow_client), "block") == ["code", None, "keys"]
    for frame in frames.values():
        assert first_cause(frame, "queued_behind") == ["thread", "queued", 100 + slow_client]


def test_a_request_that_later_ones_overtook_was_not_queued(tmp_path):
    machine = Machine()
    main = machine.thread("main")
    for index in range(100):
        main.marker("S", "load", index)
        main.run("update", 10 * MS)
        for done in {50: [], 70: [70, 50]}.get(index, [index]):
            main.marker("F", "load", done)
    (frame,) = machine.explain(tmp_path, "--frame-block", "load")["frames"]
    assert [frame["index"], *first_cause(frame)] == [50, "unknown", None]
    assert frame["causes"][0]["sentences"][0].startswith('overtaken on thread "main"')


def test_a_request_that_hangs_leaves_the_others_their_history(tmp_path):
    machine = Machine()
    server, cache = machine.thread("server"), machine.thread("cache")
    server.marker("S", "request", 1 << 30)
    for index in range(3000):
        server.marker("S", "request", index)
        cache.now = server.now
        cache.run("lookup %s", (900 if index % 5 == 0 else 100) * US, "lookup " + "k" * 900)
        for _ in range(8):
            cache.run("log %s", US, "log " + "k" * 900)
        server.sleep("call", cache.now - server.now, waker=cache)
        server.marker("F", "request", index)
    server.marker("F", "request", 1 << 30)
    result = machine.explain(tmp_path, "--frame-block", "request")
    assert sorted(group["frame_count"] for group in result["groups"]) == [1, 600]
    assert any("too much happened" in note for note in result["notes"])


def test_a_request_has_its_id(tmp_path):
    machine = Machine()
    serve(machine, stall_once, first_id=7000)
    frame = by_index(machine.explain(tmp_path, "--frame-block", "request"))[51]
    assert frame["id"] == 7051 and frame["sentence"].startswith("request 51 (id 7051) took")
    assert frame["causes"][0]["sentences"][0].endswith("behind request 50 (id 7050)")


def test_a_queue_that_only_grows_blames_no_one_request(tmp_path):
    machine = Machine()
    serve(machine, lambda worker, index: worker.run("cache", 3 * MS))
    (frame,) = machine.explain(tmp_path, "--frame-block", "request", "--frame", 99)["frames"]
    assert first_cause(frame, "queued_behind", "queued_count", "chain") == \
        ["thread", "queued", None, 33, []]


@pytest.mark.parametrize("parse_ms, backend_ms, kind, block",
                         [(1, 60, "sleep", None), (60, 9, "code", "parse")])
def test_a_request_that_an_idle_event_loop_left_open_was_not_queued(tmp_path, parse_ms, backend_ms,
                                                                    kind, block):
    machine = Machine()
    loop, due = machine.thread("loop"), None
    for index in range(60):
        loop.sleep_until(loop.now + 3 * MS)
        loop.marker("S", "request", index)
        loop.run("parse", (parse_ms if index == 20 else 1) * MS)
        if index == 20:
            due = loop.now + backend_ms * MS
            continue
        loop.marker("F", "request", index)
        if due and loop.now >= due:
            loop.sleep_until(loop.now + 100 * US)
            loop.marker("F", "request", 20)
            due = None
    (frame,) = machine.explain(tmp_path, "--frame-block", "request")["frames"]
    assert [frame["index"], *first_cause(frame, "block")] == [20, kind, None, block]


def job_system(machine, job, lag=20 * US):
    main, worker = machine.thread("main"), machine.thread("worker")
    main.declare_wait("wait_jobs")
    for index in range(20):
        main.mark_frame()
        worker.sleep_until(main.now, main)
        job(worker, (30 if index == 10 else 1) * MS)
        main.run("wait_jobs", worker.now + lag - main.now)
        main.now += MS
    main.mark_frame()


def play_audio(machine, mix_ns, pause_ns):
    audio = machine.thread("audio")
    while audio.now < START + 70 * MS:
        audio.run("mix", mix_ns)
        audio.sleep_until(audio.now + pause_ns)


@pytest.mark.parametrize("lag", [20 * US, -200], ids=["block-ends-first", "spin-ends-first"])
@pytest.mark.parametrize("noise", [None, (17 * US, 0), (100 * US, 5 * MS)])
def test_a_spin_is_followed_to_the_worker(tmp_path, noise, lag):
    machine = Machine()
    job_system(machine, lambda worker, ns: worker.sleep("cull", ns), lag)
    if noise:
        play_audio(machine, *noise)
    (frame,) = machine.explain(tmp_path)["frames"]
    assert first_cause(frame, "block", "other_thread", "other_block", "excess_ns") == \
        ["thread", "spin", "wait_jobs", "worker", "cull", 29 * MS]
    assert frame["causes"][0]["sentences"] == [
        'spinning, in block wait_jobs, until thread "worker" was done',
        '"worker" was asleep in cull, until a timer or an interrupt woke it']


def wait_again_before_a_child(worker):
    with worker.block("cull"):
        worker.yield_to("hog", 99, 100 * US)
        worker.run("sort", 900 * US)


@pytest.mark.parametrize("cull", [lambda worker: worker.run("cull", MS),
                                  lambda worker: worker.sleep("cull", MS),
                                  wait_again_before_a_child], ids=["run", "sleep", "nested"])
def test_a_spin_is_followed_to_a_worker_that_first_waited_for_a_cpu(tmp_path, cull):
    def job(worker, ns):
        if ns > MS:
            worker.yield_to("hog", 99, ns - MS)
        cull(worker)

    machine = Machine()
    job_system(machine, job)
    play_audio(machine, 500 * US, 700 * US)
    (cause,) = machine.explain(tmp_path)["frames"][0]["causes"]
    assert (cause["other_thread"], cause["chain"][0]["other_thread"]) == ("worker", "hog")
    assert cause["excess_ns"] == 29 * MS


def test_a_wait_for_a_cpu_long_before_a_spin_makes_no_thread_its_worker(tmp_path):
    def jobs(worker, ns):
        for _ in range(10):
            worker.run("cull", ns // 10)

    machine = Machine()
    job_system(machine, jobs)
    logger = machine.thread("logger")
    logger.now += MS
    logger.yield_to("hog", 99, 18 * MS)
    logger.sleep_until(START + 50 * MS)
    logger.run("log", 10 * US)
    assert first_cause(machine.explain(tmp_path)["frames"][0], "other_thread") == \
        ["thread", "spin", "worker"]


def test_a_spin_for_unmarked_work_blames_nobody(tmp_path):
    machine = Machine()
    job_system(machine, lambda worker, ns: worker.sleep_until(worker.now + ns))
    play_audio(machine, 100 * US, 5 * MS)
    (frame,) = machine.explain(tmp_path)["frames"]
    assert first_cause(frame, "other_thread") == ["thread", "spin", None]
    assert "put the jobs in blocks" in frame["causes"][0]["sentences"][-1]


@pytest.mark.parametrize("starved_ms", [100, 900])
def test_a_chain_keeps_the_work_behind_a_longer_wait_for_a_cpu(tmp_path, starved_ms):
    machine = Machine()
    main, worker = machine.thread("main"), machine.thread("worker")
    for index in range(20):
        main.mark_frame()
        worker.sleep_until(main.now, main)
        with worker.block("job"):
            worker.now += 60 * MS if index == 10 else 200 * US
            if index == 10:
                worker.yield_to("hog", 99, starved_ms * MS)
        main.sleep("join", worker.now - main.now, waker=worker)
        main.run("draw", MS)
    main.mark_frame()
    (link,) = machine.explain(tmp_path)["frames"][0]["causes"][0]["chain"]
    assert [(part["kind"], part["time_ns"]) for part in (link, *link["besides"])] == \
        [("cpu", starved_ms * MS), ("code", 60 * MS)]


def commands(machine, slow_commands):
    server = machine.thread("server")
    for index in range(20):
        server.mark_frame()
        for text, ns in [("cmd get", MS)] * 2 + slow_commands * (index == 10):
            server.run("cmd %s", ns, text)
    server.mark_frame()


def test_one_slow_call_is_named_by_its_text(tmp_path):
    machine = Machine()
    commands(machine, [("cmd get", MS)] * 9 + [("cmd keys", 208 * MS)] + [("cmd set", MS)] * 9)
    (cause,) = machine.explain(tmp_path)["frames"][0]["causes"]
    assert (cause["block"], cause["text"]) == ("cmd %s", "cmd keys")
    assert cause["sentences"] == ['running "cmd keys" for 228 ms, against the usual 2.00 ms']


def test_many_calls_are_counted_and_none_is_named(tmp_path):
    machine = Machine()
    commands(machine, [("cmd get", MS), ("cmd set", 2 * MS)] * 10)
    (cause,) = machine.explain(tmp_path)["frames"][0]["causes"]
    assert cause["sentences"] == ["running cmd %s for 32.0 ms, against the usual 2.00 ms",
                                  "it was entered 22 times, against the usual 2"]


def test_a_blamed_thread_of_another_process_has_its_process(tmp_path):
    machine = Machine()
    client, server = machine.thread("client"), machine.thread("database", 70)
    for index in range(20):
        client.mark_frame()
        server.run("query %d", (50 if index == 10 else 5) * MS, f"query {index}")
        with client.block("call"):
            client.sleep_until(server.now, server)
    client.mark_frame()
    (cause,) = machine.explain(tmp_path)["frames"][0]["causes"]
    assert cause["sentences"] == ['blocked in call, until thread "database" of process 70 woke it',
                                  '"database" was running "query 10"']

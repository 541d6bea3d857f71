"""One loaded model, called from several threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry.runtime.backends import ov
from graphferry.runtime.backends.pool import Pool
from tests.graphs import TABLE, graph_of
from tests.runtime.test_serving import request, rows_and_more, saved

SUFFIXES = [".onnx", ".xml"]
PATIENCE = 60  # seconds; only a failing test waits that long


def in_threads(function, count):
    with ThreadPoolExecutor(count) as threads:
        list(threads.map(function, range(count)))


@pytest.fixture
def compiled(monkeypatch):
    """Gains an item whenever OpenVINO compiles."""
    calls, compile_ = [], ov.OvSession._compile
    monkeypatch.setattr(ov.OvSession, "_compile", lambda *arguments: calls.append(1) or compile_(*arguments))
    return calls


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_thread_gets_its_own_answers_and_errors(tmp_path, suffix):
    model = graphferry.load(saved(tmp_path / f"model{suffix}"))
    good = [request(count, first) for count in range(1, 6) for first in range(4)]
    expected = [rows_and_more(**feeds)["out"].numpy() for feeds in good]

    def serve(number):
        for step, choice in enumerate(np.random.default_rng(number).integers(len(good), size=150)):
            np.testing.assert_allclose(model(good[choice])["out:0"], expected[choice], rtol=1e-6)
            if step % 7 == number:
                with pytest.raises(graphferry.RunError, match="an index is not in"):
                    model(request(3, first=-1))
            if step % 50 == number:
                with pytest.raises(graphferry.RunError, match=r"(?i)concat|joined"):
                    model(request(4, width=5))

    in_threads(serve, 5)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_threads_that_feed_different_ranks(tmp_path, suffix):
    graph = graph_of(lambda ids: {"out": tf.gather(TABLE, ids)}, ids=(None, tf.int32))
    graphferry.convert(graph).save(tmp_path / f"model{suffix}")
    model = graphferry.load(tmp_path / f"model{suffix}")

    def serve(number):
        rng = np.random.default_rng(number)
        for step in range(12):
            ids = rng.integers(4, size=rng.integers(1, 4, (number + step) % 3), dtype="int32")
            np.testing.assert_array_equal(model({"ids": ids})["out:0"], tf.gather(TABLE, ids))
            with pytest.raises(graphferry.RunError, match="an index is not in"):
                model({"ids": ids + 4})

    in_threads(serve, 4)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_short_requests_pass_a_long_one(tmp_path, suffix):
    """Behind a lock, in graphferry or in the runtime, only the few before the long one would finish."""

    def repeated(x, count):
        return {"out": tf.while_loop(lambda i, x: i < count, lambda i, x: (i + 1, tf.sin(x)), (0, x))[1]}

    graphferry.convert(graph_of(repeated, x=([None], tf.float32), count=([], tf.int32))).save(tmp_path / f"m{suffix}")
    model, x = graphferry.load(tmp_path / f"m{suffix}"), np.ones(4, "float32")
    # The count grows until the request is long on this machine.
    with ThreadPoolExecutor(1) as threads:
        for count in (20_000 * 4**power for power in range(5)):
            long, passed = threads.submit(model, {"x": x, "count": count}), 0
            while not long.done():
                np.testing.assert_allclose(model({"x": x, "count": 1})["out:0"], tf.sin(x), rtol=1e-6)
                passed += 1
            assert long.result()["out:0"].shape == x.shape
            if passed > 200:
                break
    assert passed > 200


def test_two_requests_are_inside_openvino_at_once_on_models_of_their_own(tmp_path, monkeypatch, compiled):
    monkeypatch.setattr(ov, "usable_cores", lambda: 1)
    model = graphferry.load(saved(tmp_path / "model.xml"))
    both, infer = threading.Barrier(2, timeout=PATIENCE), ov.OvSession._infer
    monkeypatch.setattr(ov.OvSession, "_infer", lambda *arguments: (both.wait(), infer(*arguments), both.wait()))

    def serve(number):
        feeds = request(2 + number % 3)
        np.testing.assert_allclose(model(feeds)["out:0"], rows_and_more(**feeds)["out"], rtol=1e-6)

    in_threads(serve, 6)
    assert len(compiled) == 2


def test_openvino_does_not_pin_every_caller_to_one_core(tmp_path):
    compiled = graphferry.load(saved(tmp_path / "model.xml"))._session._compiled
    assert not compiled.get_property("ENABLE_CPU_PINNING")


def test_threads_that_take_turns_share_one_compiled_model(tmp_path, compiled):
    model = graphferry.load(saved(tmp_path / "model.xml"))
    for _ in range(3):
        model(request(2))
        in_threads(lambda _: model(request(3)), 1)
    assert len(compiled) == 1


def test_a_waiting_thread_is_not_overtaken():
    pool, order = Pool(["lane"]), []

    def use(name):
        item = pool.take()
        order.append(name)
        pool.give_back(item)

    item, waiter = pool.take(), threading.Thread(target=use, args=["waiter"], daemon=True)
    waiter.start()
    while waiter.is_alive() and not pool._waiting:
        waiter.join(0.001)
    pool.give_back(item)
    use("newcomer")
    assert order == ["waiter", "newcomer"]

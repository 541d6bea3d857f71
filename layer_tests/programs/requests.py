"""The data of a program's inputs: ordinary, empty, large, non-finite and bad."""

from dataclasses import dataclass

import numpy as np

# A program is drawn on example data. No fixed dimension has one of these sizes, so they stand for the open ones.
OPEN_SIZES = (5, 7)
WORDS = [b"", b"a", b"b", b"ab", b"ferry", "größe".encode()]


@dataclass(frozen=True)
class Feed:
    """What an input holds. Any kind but "data" is made of integers that `limit` bounds."""

    dtype: str
    shape: tuple[int, ...]
    kind: str = "data"  # or index, size, sorted, splits, permutation
    limit: int = 0


def _sprinkled(rng, array, specials):
    chosen = rng.random(array.shape) < rng.choice([0.1, 0.4])
    if array.size:
        chosen.flat[rng.integers(array.size)] = True
    return np.where(chosen, rng.choice(np.array(specials, array.dtype), array.shape), array)


def _integers(rng, dtype, shape, mood):
    info = np.iinfo(dtype)
    if mood not in ("past_24_bits", "past_31_bits"):
        low = 1 if rng.random() < 0.4 else max(info.min, -6)
        return rng.integers(low, 10, shape).astype(dtype)
    bits = 31 if mood == "past_24_bits" else 64
    low, high = max(info.min, -(2**bits)), min(info.max, 2**bits - 1)
    data = rng.integers(low, high, shape, dtype, endpoint=True) >> rng.choice([0, 5, 6, 28], shape).astype(dtype)
    edges = [low, high, high - 1, 2**24 + 1, -(2**24) - 1, 2**31, 2**32 + 1, 2**53 + 1]
    return _sprinkled(rng, np.asarray(data), [edge for edge in edges if low <= edge <= high])


def _floats(rng, shape, mood):
    # Quarters tie, and add up without rounding. float64 gets float32's values, as OpenVINO would round others.
    data = rng.integers(-8, 9, shape) / 4 if mood == "quarters" else rng.uniform(-2, 2, shape)
    data = np.asarray(np.abs(data) if rng.random() < 0.2 else data, np.float32)
    return _sprinkled(rng, data, [np.nan, np.inf, -np.inf][rng.integers(2) :]) if mood == "nonfinite" else data


def draw_data(rng, dtype, shape, mood="ordinary"):
    if dtype == "string":
        return np.array(np.array(WORDS, object)[rng.integers(len(WORDS), size=shape)], object)
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if "int" in dtype:
        return np.asarray(_integers(rng, dtype, shape, mood))
    if "complex" in dtype:
        mood = "ordinary" if mood == "nonfinite" else mood
        return np.asarray(_floats(rng, shape, mood) + 1j * _floats(rng, shape, mood), dtype)
    return _floats(rng, shape, mood).astype(dtype)


def _bounded(rng, kind, shape, limit):
    if kind == "permutation":
        return rng.permutation(shape[0])
    if kind == "splits":
        return np.array([0, *np.sort(rng.integers(limit + 1, size=shape[0] - 2)), limit])
    data = np.asarray(rng.integers(max(limit, 1), size=shape))
    return np.sort(data) if kind == "sorted" else data


def draw(rng, feed, sizes, mood):
    shape, limit = tuple(sizes.get(size, size) for size in feed.shape), sizes.get(feed.limit, feed.limit)
    if feed.kind == "data":
        return draw_data(rng, feed.dtype, shape, mood)
    data = _bounded(rng, feed.kind, shape, limit).astype(feed.dtype)
    if mood == "bad" and data.size:
        # The other kinds set the size of a result, so a huge one would only use up the memory.
        huge = [2**31 - 1, -(2**31), *([2**32 + 1, 2**32] if feed.dtype == "int64" else [])]
        wrong = [-1, -1, limit, limit + 1, *(huge if feed.kind == "index" else [])]
        data.flat[rng.integers(data.size)] = rng.choice(wrong)
    return data


def draw_requests(rng, feeds, fixed):
    """A run of requests. `fixed` gives the sizes that the program does not leave open after all."""
    free = [size for size in OPEN_SIZES if size not in fixed and any(size in feed.shape for feed in feeds.values())]
    types = [feed.dtype for feed in feeds.values() if feed.kind == "data"]
    bounded = [name for name, feed in feeds.items() if feed.kind != "data"]

    def request(mood="ordinary", sizes=(), bad=None):
        sizes = {**dict(sizes), **fixed}
        return {name: draw(rng, feed, sizes, "bad" if name == bad else mood) for name, feed in feeds.items()}

    def with_own_size(name, size):
        """One input disagrees with the rest. That is valid if it broadcasts, or if only an idle branch joins them."""
        return request() | {name: draw(rng, feeds[name], {**dict.fromkeys(free, size), **fixed}, "ordinary")}

    unusual = []
    if free:
        unusual += [request(sizes={size: 0}) for size in free]
        unusual.append(request(sizes=dict.fromkeys(free, 1)))
        unusual.append(request("quarters", {size: int(rng.choice([2, 3, 9, 17])) for size in free}))
    if any("int" in dtype for dtype in types):
        unusual.append(request("past_24_bits"))
    if {"int64", "uint32", "uint64"}.intersection(types):
        unusual.append(request("past_31_bits"))
    if any("float" in dtype for dtype in types):
        unusual.append(request("nonfinite"))
    unusual += [request(bad=bounded[i]) for i in rng.integers(len(bounded) or 1, size=2 if bounded else 0)]
    requests = [request("quarters"), *(unusual[i] for i in rng.permutation(len(unusual))), request()]
    open_data = [name for name, feed in feeds.items() if feed.kind == "data" and set(feed.shape).intersection(free)]
    if len(open_data) > 1:
        requests += [with_own_size(name, size) for name in open_data[:4] for size in (1, 3)]
    return tuple(requests)


def draw_unusual_requests(rng, feeds, fixed):
    """Two runs of requests, and then NaN and infinities in one input at a time, where others have zeros and ties."""
    requests = [*draw_requests(rng, feeds, fixed), *draw_requests(rng, feeds, fixed)]
    floats = [name for name, feed in feeds.items() if feed.kind == "data" and "float" in feed.dtype]
    for spoilt in floats[:4] * 3:
        moods = dict.fromkeys(feeds, "quarters") | {spoilt: "nonfinite"}
        requests.append({name: draw(rng, feed, fixed, moods[name]) for name, feed in feeds.items()})
    return tuple(requests)

import asyncio

import pytest

from proofscan.engine.transport.sharing import side_by_side


def test_results_keep_their_order_and_no_more_run_at_once_than_allowed():
    running, most = set(), 0

    async def square(number):
        nonlocal most
        running.add(number)
        most = max(most, len(running))
        for _ in range(10 - number):
            await asyncio.sleep(0)
        running.remove(number)
        return number * number

    assert asyncio.run(side_by_side(range(7), square, 3)) == [0, 1, 4, 9, 16, 25, 36]
    assert most == 3


def test_a_failure_is_raised_as_it_is_once_the_rest_has_stopped():
    stopped = []

    async def work(name):
        if name == "fails":
            raise KeyError(name)
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(name)

    async def attempt():
        with pytest.raises(KeyError):
            await side_by_side(["waits", "fails", "never starts"], work, 2)
        assert stopped == ["waits"]

    asyncio.run(attempt())

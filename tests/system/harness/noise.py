"""For measurements that other work on the machine can spoil."""

import functools


class Spoiled(AssertionError):
    """A noisy measurement missed its bound. No other failure is ever retried."""


class noisy:
    """`with noisy():` declares that the assertions written in the block compare noisy measurements.

    A check that fails in a function called from the block, such as the harness's checks of an exit
    status or of a row's identity, keeps its own error type, and so fails the test at once.
    """

    def __enter__(self):
        pass

    def __exit__(self, kind, failure, traceback):
        if kind is AssertionError and traceback.tb_next is None:
            raise Spoiled(*failure.args) from failure


def attempts(count):
    """Runs a test up to `count` times while a `noisy` block fails. Its fixtures are made once.

    Check statuses and names before that block, so that every attempt checks them.
    """

    def decorate(test):
        @functools.wraps(test)
        def repeat(*args, **kwargs):
            for _ in range(count - 1):
                try:
                    return test(*args, **kwargs)
                except Spoiled as failure:
                    print(f"trying again after: {failure}")
            return test(*args, **kwargs)

        return repeat

    return decorate


def least_growth(size_after_work, rounds=3):
    """The least that a size grew in a round of the same work, after one round to warm up.

    A leak grows in every round. A heap also grows, once, whenever a window is the fullest so far.
    """
    sizes = [size_after_work() for _ in range(rounds + 1)]
    print(f"{sizes=}")
    return min(after - before for before, after in zip(sizes, sizes[1:]))

"""For measurements that other work on the machine can spoil."""

import functools


def attempts(count):
    """Runs a test up to `count` times, until its assertions hold. Its fixtures are made once."""

    def decorate(test):
        @functools.wraps(test)
        def repeat(*args, **kwargs):
            for _ in range(count - 1):
                try:
                    return test(*args, **kwargs)
                except AssertionError as failure:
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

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

"""usage: work.py SECONDS. Spends its time in the interpreter and in its C modules."""

import json
import re
import sys
import time


def fibonacci(number: int) -> int:
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def turn() -> None:
    text = json.dumps([{"key": str(number), "values": [number] * 5} for number in range(500)])
    sorted(json.loads(text), key=lambda row: str(row["key"]))
    re.findall(r"\d+", text)
    fibonacci(17)


end = time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    turn()

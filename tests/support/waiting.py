import time


def wait_for(condition, timeout=45, what=""):
    """Poll until `condition()` is truthy, and return that value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s in vain for {what or condition}")
        time.sleep(0.05)
    return value

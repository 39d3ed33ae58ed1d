import time


def wait_for(condition, timeout=45, what=""):
    """Poll until `condition()` is truthy, and return that value."""
    deadline, pause = time.monotonic() + timeout, 0.05
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s in vain for {what or condition}")
        time.sleep(pause)
        # A look is often a request, which takes the cores from the work that is awaited.
        pause = min(pause * 1.5, 0.3)
    return value

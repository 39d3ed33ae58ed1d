"""python -m benchmarks.worker_memory [--embedded]: memory with 100 scripts asleep in one worker, and with a flood."""

import sys
import time

import psutil

from benchmarks.stage import stage
from tests.support.waiting import wait_for

SCRIPTS = 100


def megabytes(processes: list[psutil.Process], measure: str) -> str:
    return f"{sum(getattr(process.memory_full_info(), measure) for process in processes) / 2**20:.0f} MB"


def main() -> None:
    with stage("--embedded" in sys.argv) as scene:
        site, api = scene.site, scene.site.api
        web, dispatcher, worker = (
            psutil.Process(site.start(*part).pid) for part in (["web"], ["dispatcher"], ["worker", "--slots", SCRIPTS])
        )
        site.wait_until_healthy()

        run, peak = api.run(api.job("yes 0123456789012345678901234567890123456789 | head -c 1073741824")), 0
        while api.get(f"runs/{run['id']}/")["finished_at"] is None:
            peak = max(peak, worker.memory_info().rss)
            time.sleep(0.05)
        api.log(run)
        print(f"1 GB of output: worker at most {peak / 2**20:.0f} MB; web {megabytes([web], 'rss')} after its log")

        job = api.job("exec sleep 600", overlap="allow")
        for _ in range(SCRIPTS):
            api.run(job)
        wait_for(lambda: sum(child.name() == "sleep" for child in worker.children()) == SCRIPTS)
        guards = [child for child in worker.children() if child.name() != "sleep"]
        for name, processes in {
            "the worker": [worker],
            f"with its {len(guards)} guard processes": [worker, *guards],
            "with web and dispatcher too": [web, dispatcher, worker, *guards],
        }.items():
            print(f"{SCRIPTS} asleep, {name}: RSS {megabytes(processes, 'rss')}, PSS {megabytes(processes, 'pss')}")


if __name__ == "__main__":
    main()

"""Measures what the package costs a test run. sdk/python/bench installs it and runs this."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import cassd

HERE = Path(__file__).parent
SCHEMA = HERE / "schema.cql"
CLEAN_STATES = 300

# Each runs in a new interpreter that has imported the driver, and prints the seconds to its first row.
FROM_NOTHING = """
import cassandra.cluster, sys, time
began = time.perf_counter()
import cassd
with cassd.Server(init=sys.argv[1]) as server, server.clean_state(), server.session() as session:
    session.execute("SELECT * FROM python_bench.items")
    print(time.perf_counter() - began)
"""
DRIVER_ALONE = """
import cassandra.cluster, sys, time
began = time.perf_counter()
with cassandra.cluster.Cluster(port=int(sys.argv[1]), protocol_version=5) as driver:
    driver.connect().execute("SELECT * FROM python_bench.items")
    print(time.perf_counter() - began)
"""


def milliseconds(program: str, argument: object) -> float:
    return 1000 * float(subprocess.check_output([sys.executable, "-c", program, str(argument)]))


def measure_start(server: cassd.Server, starts: int) -> None:
    pairs = [(milliseconds(FROM_NOTHING, SCHEMA), milliseconds(DRIVER_ALONE, server.port)) for _ in range(starts)]
    whole, driver = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"to the first query: {whole:.0f} ms, of which the driver's own is {driver:.0f}: {whole - driver:.0f} ms beyond it")


def measure_clean_state(server: cassd.Server) -> None:
    """Times all that the fixtures do before and after a test that writes ten rows."""
    resets, wholes = [], []
    for _ in range(CLEAN_STATES):
        began = time.perf_counter()
        with server.clean_state():
            resets.append(time.perf_counter() - began)
            with server.session("python_bench") as session:
                test_began = time.perf_counter()
                for number in range(10):
                    session.execute("INSERT INTO items (id, name) VALUES (%s, 'kettle')", (number,))
                test_seconds = time.perf_counter() - test_began
        wholes.append(time.perf_counter() - began - test_seconds)
    whole, reset = 1000 * statistics.median(wholes), 1000 * statistics.median(resets)
    print(f"a clean state and a new session: {whole:.2f} ms a test, of which the reset is {reset:.2f}")


def run_suite(tests: int, cassandra: list[str]) -> float:
    environment = {**os.environ, "BENCH_TESTS": str(tests), "BENCH_CASSANDRA": json.dumps(cassandra)}
    command = [sys.executable, "-m", "pytest", "-q", "-o", f"cassd_init={SCHEMA}", "small_tests.py"]
    began = time.perf_counter()
    result = subprocess.run(command, cwd=HERE, env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout + result.stderr)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("tests", type=int)
    parser.add_argument("starts", type=int)
    parser.add_argument("cassandra", nargs="*", metavar="HOST:PORT [USER PASSWORD]")
    options = parser.parse_args()

    print(f"Medians of {options.starts} starts and of {CLEAN_STATES} clean states, and whole runs of pytest")
    with cassd.Server(init=SCHEMA) as server:
        measure_start(server, options.starts)
        measure_clean_state(server)
    run_suite(1, [])  # compiles pytest, which neither run should pay for
    ours = run_suite(options.tests, [])
    print(f"{options.tests} tests on cassd, its start included: {ours:.2f} s")
    if options.cassandra:
        theirs = run_suite(options.tests, options.cassandra)
        print(f"{options.tests} tests on a running Cassandra, with TRUNCATE: {theirs:.2f} s, {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    main()

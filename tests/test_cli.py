import json
from pathlib import Path

import pytest
from support import run_python

import cykern


def command(*arguments, check=True):
    return run_python("from cykern._cli import main; main()", *arguments, check=check)


def test_info_and_ops():
    assert cykern.simd_target() in command("info").stdout
    assert "softmax(x, axis=-1, *, beta=1.0" in command("ops").stdout


@pytest.mark.parametrize(
    "arguments", [[], ["bnech"], ["bench", "--jsn"], ["bench", "softmin"], ["bench", "--threads", "0"]]
)
def test_mistakes_get_the_usage(arguments):
    done = command(*arguments, check=False)
    assert (done.returncode, done.stderr[:13]) == (2, "usage: cykern")


@pytest.mark.heavy
def test_bench_table():
    shown = command("bench", "strings", "--threads", "1").stdout
    assert "strings.less" in shown
    assert "Lead over the fastest peer" in shown


@pytest.mark.heavy
def test_every_peer_does_the_same_job():
    from cykern._bench import cases, peers

    for name in cykern.ops.names():
        case = next(cases.cases(name))
        arguments = case.arguments()
        exact = cases.exact_answer(case, *arguments)
        for peer in peers.installed():
            if call := peers.PEERS[peer][0](name, arguments[0], -1):
                assert cases.error_of(case, call(), exact, *arguments) <= (100 if exact.dtype.kind == "f" else 1), (
                    name,
                    peer,
                )


@pytest.mark.heavy
def test_bench_json():
    report = json.loads(command("bench", "logaddexp", "--json", "--threads", "1").stdout)
    assert "NumPy" in report["peers"]
    assert [row["case"] for row in report["results"]] == ["float32 20", "float32 256x1000"]


def test_the_headers_are_installed():
    assert Path(cykern.get_include(), "cykern", "simd", "neon.h").is_file()

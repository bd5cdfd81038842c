import shutil

import pytest
from support import ROOT, run_python

import cykern
from cykern import _system
from cykern._kernels import threads


def test_the_best_target_is_the_default():
    shown = run_python("import cykern; print(cykern.simd_target())", CYKERN_SIMD="").stdout
    assert shown.strip() == cykern.simd_targets()[0]


def test_a_target_can_be_forced():
    last = cykern.simd_targets()[-1]
    assert run_python("import cykern; print(cykern.simd_target())", CYKERN_SIMD=last).stdout.strip() == last


@pytest.mark.parametrize(("variable", "value"), [("CYKERN_SIMD", "mmx"), ("CYKERN_NUM_THREADS", "two")])
def test_bad_environment(variable, value):
    last_line = run_python("import cykern", check=False, **{variable: value}).stderr.splitlines()[-1]
    assert variable in last_line
    assert value in last_line


@pytest.mark.parametrize("variable", ["CYKERN_NUM_THREADS", "OMP_NUM_THREADS"])
def test_threads_from_the_environment(variable):
    assert run_python("import cykern; print(cykern.get_num_threads())", **{variable: "1"}).stdout == "1\n"


def test_set_num_threads():
    default = cykern.get_num_threads()
    cykern.set_num_threads(3)
    assert cykern.get_num_threads() == (3 if threads.OPENMP else 1)
    for bad, error in [(0, ValueError), (257, ValueError), (1.5, TypeError), (True, TypeError)]:
        with pytest.raises(error, match="from 1 to 256"):
            cykern.set_num_threads(bad)
    cykern.set_num_threads(None)
    assert cykern.get_num_threads() == default


def test_show_config(capsys):
    cykern.show_config()
    shown = capsys.readouterr().out
    assert cykern.simd_target() in shown
    assert ("without OpenMP" in shown) == (not threads.OPENMP)


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 2.5),
        ("0::/", {"cpu.max": "50000 100000"}, 0.5),
        (
            "3:cpu,cpuacct:/host/view",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            2,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, float("inf")),
    ],
)
def test_cgroup_quotas(membership, files, quota, tmp_path):
    paths = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": membership}
    for name, text in paths.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _system.cpu_quota(str(tmp_path)) == quota


def test_an_unbuilt_checkout_explains_itself(tmp_path):
    shutil.copytree(ROOT / "cykern", tmp_path / "cykern", ignore=shutil.ignore_patterns("*.so"))
    code = f"""
        import sys
        sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder)]
        sys.path.insert(0, {str(tmp_path)!r})
        import cykern
    """
    assert "hides any installed copy" in run_python(code, check=False).stderr

"""Docstrings, the manual's examples and the example scripts all run, and the operator table is current."""

import doctest
import importlib
import pkgutil
import re

import numpy as np
import pytest
from support import ROOT, run_python

import cykern
from cykern.ops import _registry

MODULES = [
    module.name
    for module in pkgutil.walk_packages(cykern.__path__, "cykern.")
    if not module.name.endswith(("__main__", "_dask", "_dask_ctc"))
]


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(_registry, "_operators", dict(_registry._operators))


def test_docstrings():
    results = [
        doctest.testmod(importlib.import_module(name), extraglobs={"np": np, "cykern": cykern}) for name in MODULES
    ]
    assert sum(result.attempted for result in results) > 30
    assert not sum(result.failed for result in results)


each_page = pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()


@each_page
def test_examples_in_the_manual(page):
    text = page.read_text().replace("\n```", "\n\n```")
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "cykern": cykern}, page.name, str(page), 0)
    assert not doctest.DocTestRunner().run(test).failed


def test_the_operator_table_is_current():
    table = run_python("from cykern._cli import main; main(['ops', '--markdown'])").stdout
    assert table in (ROOT / "docs" / "api.md").read_text(), "paste in the output of `cykern ops --markdown`"


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("example", "shows"),
    [
        ("demo", "heard: PLEASE SWITCH OFF THE KITCHEN"),
        ("embeddings", "after: 1.000 to 1.000"),
        ("exact_match", "Accuracy: 50%"),
        ("hmm_forward", "loaded: 0.9"),
        ("perplexity", "temperature 1: "),
        ("speech", "KITCHEN   1."),
    ],
)
def test_examples(example, shows):
    assert shows in run_python(ROOT / "examples" / f"{example}.py").stdout

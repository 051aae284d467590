import importlib.metadata
import subprocess
import sys
import types

import pytest

import maskloom


def test_the_package_needs_only_numpy():
    assert importlib.metadata.requires("maskloom") == ["numpy>=1.24"]
    assert importlib.metadata.version("maskloom") == maskloom.__version__


def test_loading_the_entry_points_imports_no_host():
    program = """
import importlib.metadata, sys
for point in importlib.metadata.distribution("maskloom").entry_points:
    print(point.group, point.load().__name__)
assert not {"torch", "transformers", "vllm", "sglang"} & set(sys.modules)
"""
    lines = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert sorted(lines) == ["sglang.srt.plugins register", "vllm.general_plugins register"]


def test_the_vllm_hook_refuses_an_unknown_release_once_it_is_switched_on(monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", types.SimpleNamespace(__version__="0.360.0"))
    monkeypatch.delenv("MASKLOOM_VLLM", raising=False)
    maskloom.vllm.register()
    for switch, words in ("1", r"this is 0\.360\.0"), ("yes", "must be 1 or 0"):
        monkeypatch.setenv("MASKLOOM_VLLM", switch)
        with pytest.raises(RuntimeError, match=words):
            maskloom.vllm.register()

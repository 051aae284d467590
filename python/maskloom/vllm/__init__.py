"""Makes maskloom the structured-output backend of vLLM when `MASKLOOM_VLLM=1` is set.

vLLM has no registry of backends, so the hook gives maskloom the place of XGrammar: every path that
would build or consult that backend reaches ours, and vLLM's own request checks still run. The hook
leans on names that vLLM does not promise to keep, so it refuses a release that it was not run on.
"""

import dataclasses
import os
from typing import Any

KNOWN_RELEASES = ("0.32", "0.36")


def register() -> None:
    """The `vllm.general_plugins` entry point, which vLLM calls in each of its processes."""
    switch = os.environ.get("MASKLOOM_VLLM", "")
    if switch in ("", "0"):
        return
    if switch != "1":
        raise RuntimeError(f"MASKLOOM_VLLM must be 1 or 0, not {switch!r}")

    import vllm

    if ".".join(vllm.__version__.split(".")[:2]) not in KNOWN_RELEASES:
        raise RuntimeError(
            f"maskloom knows vLLM {', '.join(KNOWN_RELEASES)}, and this is {vllm.__version__}; "
            "install one of those, upgrade maskloom, or unset MASKLOOM_VLLM"
        )
    _take_over()


def _take_over() -> None:
    from vllm.sampling_params import SamplingParams
    from vllm.v1 import structured_output
    from vllm.v1.structured_output import backend_xgrammar

    from maskloom.vllm.backend import Backend, validate

    if backend_xgrammar.XgrammarBackend is Backend:
        return
    structured_output.XgrammarBackend = backend_xgrammar.XgrammarBackend = Backend
    backend_xgrammar.validate_xgrammar_grammar = validate
    validate_request = SamplingParams._validate_structured_outputs

    # The default, "auto", would hand what we refuse to an engine that may not enforce it.
    def without_fallback(params: Any, model_config: Any, config: Any, tokenizer: Any) -> None:
        if config is not None and config.backend == "auto":
            config = dataclasses.replace(config, backend="xgrammar")
        validate_request(params, model_config, config, tokenizer)

    SamplingParams._validate_structured_outputs = without_fallback

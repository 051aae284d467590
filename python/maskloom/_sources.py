"""Finds a vocabulary where Python users keep one: in a loaded tokenizer, a folder or the hub."""

import importlib.util
import os
import re
import shutil
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from maskloom._errors import VocabularyError
from maskloom._native import Vocabulary

_MODEL_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_MODEL_FILES = [
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "config.json",
    "generation_config.json",
]
_TIMEOUT_SECONDS = 60


def from_tokenizer(tokenizer: Any, ends: Sequence[int] | None) -> Vocabulary:
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "to_str"):
        raise VocabularyError(
            f"{type(tokenizer).__name__} has no tokenizer.json form; load the model's fast "
            "Hugging Face tokenizer, or pass each token's bytes to `Vocabulary.from_tokens`"
        )
    if ends is None:
        end = getattr(tokenizer, "eos_token_id", None)
        if end is None:
            raise VocabularyError("this tokenizer names no end token; pass the ids as `ends`")
        ends = [end]
    return Vocabulary.from_json(backend.to_str(), ends)


def from_pretrained(id_or_dir: str | os.PathLike[str], revision: str | None) -> Vocabulary:
    name = os.fspath(id_or_dir)
    if os.path.isdir(name):
        return Vocabulary.from_model_dir(name)
    if os.path.isfile(name):
        raise VocabularyError(f"{name!r} is a file; pass its folder, or use `Vocabulary.from_file`")
    if not _MODEL_ID.fullmatch(name):
        raise VocabularyError(f"{name!r} is neither a folder nor a model id such as 'owner/name'")
    try:
        if importlib.util.find_spec("huggingface_hub"):
            from huggingface_hub import snapshot_download

            cached = snapshot_download(name, revision=revision, allow_patterns=_MODEL_FILES)
            return Vocabulary.from_model_dir(str(cached))
        with tempfile.TemporaryDirectory() as folder:
            _download(name, revision or "main", Path(folder))
            return Vocabulary.from_model_dir(folder)
    except OSError as error:
        raise VocabularyError(
            f"{name!r} is not a folder, and fetching it from the hub failed: {error}"
        ) from error


def _download(model: str, revision: str, folder: Path) -> None:
    """Fetches the model's small files, uncached, for those who have numpy and nothing else."""
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    base = f"{hub}/{model}/resolve/{urllib.parse.quote(revision, safe='')}"
    for file in _MODEL_FILES:
        request = urllib.request.Request(f"{base}/{file}")
        if token := os.environ.get("HF_TOKEN"):
            # Large files redirect to a storage host, which must not see the token.
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            with (
                urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as reply,
                (folder / file).open("wb") as copy,
            ):
                shutil.copyfileobj(reply, copy)
        except urllib.error.HTTPError as error:
            if error.code != 404 or file == "tokenizer.json":
                raise

import functools
import http.server
import importlib.util
import json
import threading

import pytest

import maskloom
from maskloom import Vocabulary

BYTES = [bytes([byte]) for byte in range(256)]
TOKENIZER = json.dumps(
    {
        "added_tokens": [{"id": 257, "content": "</s>", "special": True}],
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]},
        "model": {
            "type": "BPE",
            "byte_fallback": True,
            "vocab": {f"<0x{byte:02X}>": byte for byte in range(256)} | {"hi": 256},
            "merges": [],
        },
    }
)


@pytest.fixture
def model_dir(tmp_path):
    folder = tmp_path / "owner/model/resolve/main"
    folder.mkdir(parents=True)
    (folder / "tokenizer.json").write_text(TOKENIZER)
    (folder / "config.json").write_text('{"vocab_size": 320, "eos_token_id": 257}')
    return folder


@pytest.fixture
def hub(model_dir, tmp_path, monkeypatch):
    """A hub on this machine that holds `owner/model`, for a user without `huggingface_hub`."""
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
        yield
        server.shutdown()


def test_tokens_are_text_special_or_unused():
    vocabulary = Vocabulary.from_tokens([*BYTES, "<tool>", None, "<end>"], [258])
    assert (len(vocabulary), vocabulary.width(), vocabulary.mask_words()) == (259, 259, 9)
    assert [vocabulary.text(id) for id in (97, 256, 257, 258)] == [b"a", None, None, None]
    assert vocabulary.special_tokens() == [(256, "<tool>"), (258, "<end>")]
    assert vocabulary.special_name(256) == "<tool>"
    assert vocabulary.end_tokens() == [258]
    assert vocabulary.byte_token(97) == 97
    assert vocabulary.decode([97, 256, 258]) == b"a<tool>"
    assert vocabulary.encode("a") is None
    assert not vocabulary.prepare_encoder()
    assert vocabulary.with_width(320).new_masks(2).shape == (2, 10)


def test_text_survives_encoding(vocabulary):
    assert vocabulary.decode(vocabulary.encode("naïve 日本")).decode() == "naïve 日本"


def test_files_and_folders_load(model_dir):
    assert Vocabulary.from_json(TOKENIZER, [257]).text(256) == b"hi"
    assert Vocabulary.from_file(model_dir / "tokenizer.json", [257]).width() == 258
    for vocabulary in Vocabulary.from_model_dir(model_dir), Vocabulary.from_pretrained(model_dir):
        assert (vocabulary.width(), vocabulary.end_tokens()) == (320, [257])


@pytest.mark.usefixtures("hub")
def test_a_model_id_needs_no_other_package():
    vocabulary = Vocabulary.from_pretrained("owner/model")
    assert (vocabulary.width(), vocabulary.end_tokens()) == (320, [257])
    with pytest.raises(maskloom.VocabularyError, match=r"owner/other.*404"):
        Vocabulary.from_pretrained("owner/other")


@pytest.mark.parametrize(
    ("load", "words"),
    [
        (lambda: Vocabulary.from_file("missing.json", [0]), "missing.json"),
        (lambda: Vocabulary.from_pretrained("../missing/folder"), "neither a folder"),
        (lambda: Vocabulary.from_pretrained(__file__), "from_file"),
        (lambda: Vocabulary.from_tokenizer("a name"), "from_tokens"),
        (lambda: Vocabulary.from_tokens(BYTES, [999]), "999"),
    ],
)
def test_a_bad_source_says_why(load, words):
    with pytest.raises(maskloom.VocabularyError, match=words):
        load()


def test_a_token_of_another_type_is_refused():
    with pytest.raises(TypeError, match="a token is bytes"):
        Vocabulary.from_tokens([1], [0])

# Shared by the steps. Each `need_*` puts something into the ignored .cache folder, once.
set -euo pipefail
shared=${MASKLOOM_SHARED:-../shared}
mkdir -p .cache

# The hub client's transport overflows on a timeout of more than 24 days. One day is as patient.
[ "${HF_HUB_ETAG_TIMEOUT:-0}" -le 86400 ] || export HF_HUB_ETAG_TIMEOUT=86400

need_venv() {
    [ -d .cache/venv ] || python3 -m venv .cache/venv
    . .cache/venv/bin/activate
}

need_corpus() {
    [ -d .cache/corpus ] && return
    mkdir -p .cache/corpus.partial
    for archive in "$shared"/corpus/*.tar.xz; do tar -xf "$archive" -C .cache/corpus.partial; done
    mv .cache/corpus.partial .cache/corpus
}

need_tokenizers() {
    [ -f .cache/tokenizers/mistral.json ] && return
    need_venv
    pip install --quiet sentencepiece
    python "$shared/tokenizers/build.py" .cache/tokenizers
}

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize(
    ("page", "output"),
    [("python.md", r'\s*"\d{4}-\d\d-\d\d"'), ("transformers.md", "name='John Smith' age=42")],
)
def test_the_example_runs(page, output, capsys):
    [example] = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    exec(example, {"__name__": "__main__"})  # noqa: S102
    assert re.fullmatch(output, capsys.readouterr().out.rstrip())

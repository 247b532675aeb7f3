"""Writes docs/parameters.md from the schema: `python -m tests.parameters.reference_page`."""

from rhulsv.parameters.files import as_typed
from rhulsv.parameters.schema import SETTINGS
from tests.shared import ROOT

PAGE = ROOT / "docs" / "parameters.md"
SECTIONS = {
    "machine": "Machine and kernel",
    "kernel": "Kernel specific parameters",
    "general": "General parameters",
    "columns": "Columns of a table",
    "expert": "Expert parameters",
}
OPENING = """\
<!-- Generated from rhulsv/parameters/schema.py by `python -m tests.parameters.reference_page`. -->
# Parameters

The same keys serve parameter files, `--set KEY=VALUE` and Python keywords. A key that is left out takes its default.
A setting that has no effect on the chosen machine is reported, or refused if ignoring it would change the question.

## Parameter files

A `.par` file is TOML with flat keys, of at most 4 MB, in UTF-8, UTF-16 or Windows-1252. `paragen` writes one with a
comment on each key. When it edits one, it changes only the values that you changed and keeps your comments.

```toml
kernel = "poly"
degree = 2
C = inf
ignore = ["id", 7]
class_weight = { cat = 2, dog = 1 }
```

After `--set`, and in the menus, text needs no quotes, a number may be a fraction, and `unset` clears a value:

```sh
sv train.csv test.csv --set gamma=1/22 --set ignore=id,7 --set class_weight=cat:2,dog:1 --set nu=unset
```

For `poly`, menus and reports show the Kernel Scale Factor, which is 1 / `gamma`. Files always hold `gamma`.

| example in `paramfiles/` | shows |
|---|---|
| `manual.par` | The RHUL manual's example: full polynomial, global scaling, unbounded alphas. |
| `posh.par`, `sporty.par` | The two ways of chunking. |
| `regression.par`, `multiclass.par` | The other machines. |
| `teaching.par` | Four points, in `teaching.dat`, with the solution worked out by hand. |
"""


def page():
    text = OPENING
    for section, title in SECTIONS.items():
        text += f"\n## {title}\n\n| key | in the menus | default | values | meaning |\n|---|---|---|---|---|\n"
        for each in SETTINGS.values():
            if each.section == section:
                cells = f"`{each.name}`", each.title, as_typed(each.default), each.kind.expected, each.advice
                text += f"| {' | '.join(cells)} |\n"
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

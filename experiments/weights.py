"""Writing the learnt weights that the package ships."""

import json
from pathlib import Path
from typing import Any

import dwsi_ppl


def write_weights(name: str, weights: dict[str, Any]) -> None:
    """Replace this file of the package, with each number rounded to two places."""
    rounded = json.loads(json.dumps(weights), parse_float=lambda text: round(float(text), 2))
    path = Path(dwsi_ppl.__file__).parent / name
    path.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")
    print(f"Wrote {path}. Measure the results again before you keep it.")

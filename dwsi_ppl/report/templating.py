"""The templates. Whatever they are given is escaped, so users' text stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from dwsi_ppl.report import palette, wording

templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {"palette": palette, "say": wording}
templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}

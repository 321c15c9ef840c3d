"""HTML made outside Streamlit: the sign-in form, reports and records. All text is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from beltwatch import SAFETY_NOTICE

_TEMPLATES = Environment(
    loader=PackageLoader("beltwatch.reports"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def style_sheet(name: str) -> str:
    """For a page that shows the same article as a file does."""
    return _TEMPLATES.get_template(f"{name}.css").render()


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values, notice=SAFETY_NOTICE)

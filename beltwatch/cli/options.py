"""Flags that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Line = Annotated[str | None, typer.Option("--line", metavar="NAME", help="The line's name.")]
Model = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="An OpenAI-compatible model, such as gpt-4o-mini.")
]
Prompts = Annotated[Path | None, typer.Option("--prompts", metavar="FILE", help="Write each prompt as a JSON line.")]
User = Annotated[str | None, typer.Option("--user", metavar="NAME", help="Your name; by default, your login.")]

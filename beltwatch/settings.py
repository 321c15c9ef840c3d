"""Settings: flags first, then `BELTWATCH_*` variables, then `.env`."""

from functools import cached_property
from typing import Any

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError

from agent.catalogue import Catalogue
from agent.ledger import BUILT_IN
from agent.memory.settings import MemorySettings
from beltwatch.environment import FromEnvironment
from beltwatch.errors import BadInput
from beltwatch.plugins import Plugins, read_instructions, site_tokens, strategy_named
from beltwatch.prices import ExampleChoice
from beltwatch.site import Site, load_site

DEFAULT_LINE = "line-1"
NOT_UTF8 = ".env is not UTF-8 text; save it as UTF-8."
_MEMORY = MemorySettings()


class SiteChoice(FromEnvironment):
    site: str | None = None  # a file

    def named_site(self) -> Site | None:
        """None where no file is named, so that a stored line is read under the site of its latest run."""
        return load_site(self.site) if self.site else None


class Settings(SiteChoice, ExampleChoice):
    db: str = Field(default_factory=lambda: str(user_data_path("beltwatch") / "beltwatch.db"))
    host: str = "127.0.0.1"
    port: int = Field(8501, ge=1, le=65535)
    sign_in: bool = False
    operator_code: SecretStr | None = None
    reviewer_code: SecretStr | None = None
    trainer_code: SecretStr | None = None
    retention_hours: float = Field(24, gt=0, allow_inf_nan=False)  # of line time, for signals

    memory: str = _MEMORY.strategy  # a name, or FILE.py:CLASS
    reasoner: str = BUILT_IN  # the same
    instructions: str | None = None  # a file
    budget: int = _MEMORY.budget_tokens
    context_limit: int = _MEMORY.context_limit_tokens
    window: int = _MEMORY.window

    model: str | None = None
    embedding_model: str | None = None
    model_timeout_s: float = Field(30, gt=0, allow_inf_nan=False)
    daily_tokens: int = Field(2_000_000, ge=0)  # 0 is no cap
    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    openai_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")

    @property
    def retention_s(self) -> float:
        return self.retention_hours * 3600

    def memory_for(self, catalogue: Catalogue) -> MemorySettings:
        """A budget that nobody has set grows by what a site adds to every prompt."""
        budget = self.budget + site_tokens(catalogue) * ("budget" not in self.model_fields_set)
        try:
            return MemorySettings(strategy_named(self.memory), budget, self.context_limit, self.window)
        except ValueError as error:
            raise BadInput(str(error)) from error

    @cached_property
    def plugins(self) -> Plugins:
        """The instructions are read once, so that every line of a server has the same."""
        return Plugins((self.memory,), self.reasoner, self.instructions and read_instructions(self.instructions))


def load_settings(**flags: Any) -> Settings:
    """A flag that was not given is None."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        place = f"--{name.replace('_', '-')}" if flags.get(name) is not None else f"BELTWATCH_{name.upper()}"
        raise BadInput(f"{place}: {problem['msg']}, not {problem['input']!r}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(NOT_UTF8) from error


def site_file() -> str | None:
    """For work that needs no other setting, and so should not fail for a bad one."""
    try:
        return SiteChoice().site
    except UnicodeDecodeError as error:
        raise BadInput(NOT_UTF8) from error

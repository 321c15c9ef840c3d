"""Where every setting is read from."""

from pydantic_settings import BaseSettings, SettingsConfigDict


class FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BELTWATCH_", env_file=".env", extra="ignore", env_ignore_empty=True, frozen=True
    )

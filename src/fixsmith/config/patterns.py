"""Regular expressions that come from settings."""

from typing import Annotated

from pydantic import AfterValidator
from pydantic_core import SchemaError, SchemaValidator, core_schema


def line_matcher(pattern: str) -> SchemaValidator:
    """Rust's engine takes linear time, so no pattern of a repository's can stall a run."""
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


def _compiles(pattern: str) -> str:
    try:
        line_matcher(pattern)
    except SchemaError as error:
        raise ValueError(f"not a usable pattern ({str(error).rpartition('error: ')[2]})") from error
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]

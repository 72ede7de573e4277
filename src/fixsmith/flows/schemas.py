"""Checks data against JSON Schemas. No schema is ever fetched from an address that it names."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic_core import SchemaError as UnusablePattern
from referencing import Registry
from referencing.exceptions import Unresolvable

from fixsmith.agents.prompting import one_line
from fixsmith.config.patterns import line_matcher
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.flows import DataMismatch, Mismatch, Schema
from fixsmith.flows.shapes import inlined, subschemas

# Each would take a flow's schema past the limits on patterns and references.
_NOT_IN_FLOWS = (
    "patternProperties",
    "$dynamicRef",
    "$recursiveRef",
    "$schema",
    "dependencies",
    "unevaluatedItems",
    "unevaluatedProperties",
)


def flow_schema(schema: Schema) -> Schema:
    """A schema from a flow file with its references written out, so that no check against it can run away."""
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        where = ".".join(map(str, error.absolute_path))
        hint = " Types are string, integer, number, boolean, array, object and null." * where.endswith("type")
        raise BadInput(f"This is not a JSON Schema: `{where}`: {one_line(error.message)}.{hint}") from error
    plain = inlined({key: value for key, value in schema.items() if key != "$schema"}, strict=True)
    for part in subschemas(plain):
        if keyword := next(filter(part.__contains__, _NOT_IN_FLOWS), None):
            raise BadInput(f"A flow's schema cannot use `{keyword}` here.")
        if "pattern" in part and not _linear(part["pattern"]):
            raise BadInput(
                f"The pattern `{part['pattern']}` needs look-around or back-references, or is too large."
            )
    return plain


def misfit(value: Any, schema: Schema) -> tuple[str, str] | None:
    """The field that does not fit, and why."""
    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
        error = best_match(_with_linear_patterns(kind)(schema, registry=Registry()).iter_errors(value))
    except (SchemaError, Unresolvable, RecursionError, re.error) as fault:
        return "", f"the schema cannot be used ({one_line(str(getattr(fault, 'message', fault)))})"
    if error is None:
        return None
    path, reason, found = list(error.absolute_path), error.message, error.instance
    if error.validator == "required" and isinstance(found, dict):
        needed: Any = error.validator_value
        path.append(next(name for name in needed if name not in found))
        reason = "it is required"
    elif error.validator == "additionalProperties" and isinstance(found, dict):
        part: Any = error.schema
        if "patternProperties" not in part:
            path.append(next(name for name in found if name not in part.get("properties", {})))
            reason = "there is no such field"
    elif len(shown := repr(found)) > 80:
        reason = reason.replace(shown, "the value")
    return ".".join(map(str, path)), one_line(reason)


def require_fit(value: Any, schema: Schema | None, *, sender: str, receiver: str) -> None:
    """With no schema, anything fits."""
    if schema and (found := misfit(value, schema)):
        raise DataMismatch(Mismatch(sender=sender, receiver=receiver, field=found[0], reason=found[1]))


@lru_cache(maxsize=256)
def _linear(pattern: str) -> Any:
    try:
        return line_matcher(pattern).isinstance_python
    except UnusablePattern:
        return None


def _pattern(_: object, pattern: str, value: Any, __: object) -> Iterator[ValidationError]:
    # Only a server from the user's own configuration gets as far as Python's engine.
    if isinstance(value, str) and not (_linear(pattern) or re.compile(pattern).search)(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


@cache
def _with_linear_patterns(kind: Any) -> Any:
    return validators.extend(kind, {"pattern": _pattern})  # type: ignore[no-untyped-call]

"""Optional parts of the install."""

import shlex
import sys
from importlib.util import find_spec

from fixsmith.contracts.errors import EnvironmentFailure


def require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        # This interpreter's pip adds to the Fixsmith that it has, however that was installed.
        command = shlex.join([sys.executable, "-m", "pip", "install", f"fixsmith[{extra}]"])
        raise EnvironmentFailure(f"This needs the {extra} extra. Run: {command}")

"""What a chapter needs from the notebook that it runs in."""

import ast
import sys
from typing import Any

from .errors import unknown

INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds


def parameters(**values: Any) -> dict[str, Any]:
    """A chapter's parameters, once it is sure that papermill was given no other name.

    papermill itself only warns of a misspelt name, and then runs the chapter with the default.
    """
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    for cell in shell.user_ns.get("In", ()) if shell else ():
        for line in ast.parse(cell).body if cell.startswith(INJECTED) else ():
            if isinstance(line, ast.Assign) and (name := ast.unparse(line.targets[0])) not in values:
                raise unknown("parameter", name, values)
    return values

"""The extension. _core.pyi describes what it holds, and `help` shows the docstrings from there."""

import ast
import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from glb_fast import _extension


def _docstrings(cls: ast.ClassDef) -> Iterator[tuple[str, str]]:
    """A method's starts with its signature, in the form that CPython reads."""
    for node in cls.body:
        if isinstance(node, ast.FunctionDef) and (text := ast.get_docstring(node)):
            for argument in node.args.args:
                argument.annotation = None
            is_property = bool(node.decorator_list)
            yield node.name, text if is_property else f"{node.name}({ast.unparse(node.args)})\n--\n\n{text}"
    for pair in pairwise(cls.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield name, text


if (_forced := os.environ.get("GLB_FAST_ISA")) and _forced not in _extension.available:
    raise ImportError(f"GLB_FAST_ISA must be one of {_extension.available} here, got {_forced!r}")

_stub = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_classes = [node for node in _stub.body if isinstance(node, ast.ClassDef)]
_extension.bind({f"{cls.name}.{name}": text for cls in _classes for name, text in _docstrings(cls)})
del _stub, _classes

folder = Path(_extension.__file__).parent


def __getattr__(name: str) -> object:
    return getattr(_extension, name)

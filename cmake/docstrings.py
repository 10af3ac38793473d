"""Prints the docstrings of a stub file as the entries of a C++ map, so that help() shows them."""

import ast
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path


def docstrings(cls: ast.ClassDef) -> Iterator[tuple[str, str]]:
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


for cls in ast.parse(Path(sys.argv[1]).read_bytes()).body:
    if isinstance(cls, ast.ClassDef):
        for name, text in docstrings(cls):
            sys.stdout.buffer.write(f'{{"{cls.name}.{name}", R"doc({text})doc"}},\n'.encode())

"""`glb-fast config`: what a C or C++ build needs to find the library."""

import shlex
from typing import Annotated

import typer

import glb_fast


def config(
    cflags: Annotated[bool, typer.Option("--cflags", help="Print the compiler flags, for C or C++.")] = False,
    libs: Annotated[bool, typer.Option("--libs", help="Print the linker flags.")] = False,
) -> None:
    """Print the paths and flags for embedding the library in C or C++.

    With both flags, C++ uses the compiled library too, and so compiles in seconds.
    """
    include = glb_fast.get_include()
    library = glb_fast.get_library_dir()
    compiler = shlex.join([f"-I{include}", *(["-DGLB_FAST_COMPILED"] if cflags and libs else [])])
    linker = shlex.join([f"-L{library}", f"-Wl,-rpath,{library}", "-lglb_fast"])
    if cflags or libs:
        print(*[flags for flags, wanted in ((compiler, cflags), (linker, libs)) if wanted])
    else:
        print(f"include  {include}\nlibrary  {library}\ncflags   {compiler}\nlibs     {linker}")

"""What this installation holds: the extension's build, and the files for embedding in C and C++."""

from glb_fast import _core


def build_info() -> dict[str, object]:
    """Which build of the extension is running. ``GLB_FAST_ISA``, read at import, picks another."""
    return {
        "isa": _core.isa,
        "available": list(_core.available),
        "simd": _core.simd,
        "compiler": _core.compiler,
        "eigen": _core.eigen,
    }


def get_include() -> str:
    """The one include folder for C (``glb_fast.h``) and C++ (``glb_fast/glb_fast.hpp``, with Eigen)."""
    return str(_core.folder / "include")


def get_library_dir() -> str:
    """The folder of ``libglb_fast``, shared and static. Its ``pkgconfig`` folder has ``glb_fast.pc``."""
    return str(_core.folder / "lib")

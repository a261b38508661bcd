"""A digest of what a module's code says, whatever its comments, docstrings and layout."""

import ast
import functools
import hashlib
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_PACKAGE = "phenojax"


@functools.cache  # a file that is edited later is not the code that this process runs
def code_digest(module: str) -> str:
    """Covers all our modules that it imports, at any depth, and the versions of their libraries."""
    code: dict[str, str] = {}
    libraries: set[str] = set()
    waiting = _files_of(module)
    while waiting:
        path = waiting.pop()
        if (name := path.relative_to(_ROOT).as_posix()) not in code:
            tree = ast.parse(path.read_bytes())
            code[name] = ast.dump(_WithoutDocstrings().visit(tree))
            for imported in _imports(tree):
                libraries.add(imported.partition(".")[0])
                waiting += _files_of(imported)
    installed = metadata.packages_distributions()
    libraries -= {_PACKAGE, *sys.stdlib_module_names}
    versions = {each: metadata.version(each) for n in libraries for each in installed.get(n, ())}
    return hashlib.sha256(repr(sorted((code | versions).items())).encode()).hexdigest()


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield str(node.module)
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _files_of(module: str) -> list[Path]:
    """A subpackage counts whole, since it may load its modules on first use."""
    if not module.startswith(f"{_PACKAGE}."):
        return []
    *folders, name = module.split(".")
    parent = _ROOT.joinpath(*folders)
    # Compared as text, or the class `Scene` would find the file `scene.py` on macOS and Windows.
    found = [path for path in parent.glob("*") if path.name in (name, f"{name}.py")]
    files = (file for path in found for file in (path.rglob("*.py") if path.is_dir() else [path]))
    return [file for file in files if file.stem.isidentifier()]  # not an editor's `.#cotton.py`


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

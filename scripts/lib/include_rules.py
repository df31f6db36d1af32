"""Which of the project's files may include which: the table of folders, and no cycles."""
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from c_source import Fault, SourceFile

Layers = dict[str, set[str]]
Graph = dict[Path, set[Path]]


def read_layers(markdown: str) -> Layers:
    """What each folder may include, from rows like "| `src/x` | its job | base, profile |"."""
    rows = re.findall(r"^\| `src/(\w+)` \|.*\|(.*)\|$", markdown, re.MULTILINE)
    return {folder: {folder, *re.findall(r"\w+", others)} for folder, others in rows}


def check_layers(file: SourceFile, layers: Layers) -> Iterator[Fault]:
    folder = file.path.parts[1]
    if folder not in layers:
        yield Fault(file.path, 1, f"src/{folder} has no row in the table of docs/architecture.md")
        return
    for include in file.includes:
        # A generated header is not in the tree, but its name still opens with its folder.
        other = include.target.parts[1] if include.target else include.name.split("/")[0]
        is_ours = include.target or (include.is_quoted and other in layers)
        if is_ours and other not in layers[folder]:
            yield Fault(file.path, include.line, f"src/{folder} may not include from {other}; see docs/architecture.md")


def unit_of(path: Path) -> Path:
    """name.c and name.h count as one."""
    return path.with_suffix("")


def shortest_route(graph: Graph, start: Path, goal: Path) -> list[Path]:
    """Empty if there is none."""
    routes, seen = deque([[start]]), {start}
    while routes:
        route = routes.popleft()
        if route[-1] == goal:
            return route
        unseen = graph[route[-1]] - seen
        seen |= unseen
        routes.extend([*route, unit] for unit in sorted(unseen))
    return []


def check_cycles(files: list[SourceFile], tree: list[SourceFile]) -> Iterator[Fault]:
    """Reports each include in `files` that leads back to its own unit, by way of any files in `tree`."""
    graph: Graph = defaultdict(set)
    for file in tree:
        graph[unit_of(file.path)] |= {unit_of(include.target) for include in file.includes if include.target}
    for file in files:
        unit = unit_of(file.path)
        for include in file.includes:
            if not include.target or unit_of(include.target) == unit:
                continue
            route = shortest_route(graph, unit_of(include.target), unit)
            if route:
                yield Fault(file.path, include.line, "include cycle: " + " -> ".join(map(str, [unit, *route])))

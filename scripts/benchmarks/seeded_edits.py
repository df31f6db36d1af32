"""Edits Go or C source at random without changing what it computes, and keeps track of where each line went."""
import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional


@dataclass(frozen=True)
class Language:
    function: str  # a definition's first line, with the name as group 1
    renamable: str
    statement: str  # one that another may be put before
    call: str  # a statement that is only a call
    additions: tuple[str, ...]
    guard: str  # opens a block that never runs


GO = Language(r"func (?:\(.*?\) )?(\w+)\(.*\{$", r"[a-z]+[A-Z]\w+", r"\t+(if|for|switch|return)\b",
              r"\t+[a-z]\w*\.\w+\([^{}]*\)$",
              ("if seededFlag {\nseededHook()\n}", "if seededFlag {\nseededValue = func() {\nseededHook()\n}\n}"),
              "if seededFlag {")
C = Language(r"static [^=(]*?(\w+)\([^;]*$", r"stbiw?__\w+", r" +(if|for) \(", r" +stbiw?__\w+\([^{}]*\);$",
             ("if (seeded_flag)\nseeded_hook();",), "if (seeded_flag) {")


@dataclass
class Edits:
    lines: dict[str, dict[int, int]] = field(default_factory=dict)  # by file, from old line to new
    names: dict[str, str] = field(default_factory=dict)

    def line(self, file: str, line: int) -> Optional[int]:
        return self.lines[file].get(line) if file in self.lines else line

    def offset(self, file: str, start: int, line: int) -> Optional[int]:
        new_start, new_line = self.line(file, start), self.line(file, line)
        return new_line - new_start if new_start and new_line else None

    def renamed(self, text: str) -> str:
        return re.sub(r"\w+", lambda word: self.names.get(word[0], word[0]), text)


def _edit_body(body: list[str], language: Language, dice: random.Random) -> list[list[str]]:
    """What each line becomes, itself last. Up to three get a comment, new code or a decoy before them, or go."""
    result = [[line] for line in body]
    places = [i for i in range(1, len(body)) if re.match(r"\s*(//.*)?$", body[i]) or (
        body[i - 1].endswith((";", "{", "\t}", ")") if language is GO else (";", "{"))
        and (re.match(language.statement, body[i]) or re.match(language.call, body[i])))]
    for i in dice.sample(places, min(len(places), dice.randint(1, 3))):
        if re.match(r"\s*(//.*)?$", body[i]):
            result[i] = []
        elif re.match(language.call, body[i]) and dice.random() < 0.5:
            result[i] = [language.guard, body[i], "}", body[i]]
        else:
            result[i] = [*dice.choice([*language.additions, "\n".join(["// new"] * dice.randint(1, 20))]).split("\n"),
                         body[i]]
    return result


def edit(files: list[Path], language: Language, share: float, seed: int) -> Edits:
    """Edits that share of the functions in place, and renames a tenth as many."""
    dice, edits, texts = random.Random(seed), Edits(), {}
    for path in files:
        lines = path.read_text().split("\n")
        result = [[line] for line in lines]
        for first, line in enumerate(lines):
            found = re.match(language.function, line)
            if not found or "}" not in lines[first:]:
                continue
            if dice.random() < share:
                end = lines.index("}", first)
                result[first:end] = _edit_body(lines[first:end], language, dice)
            if dice.random() < share / 10 and re.fullmatch(language.renamable, found[1]):
                edits.names[found[1]] = f"r{dice.getrandbits(32):x}"
        new: list[str] = []
        edits.lines[str(path)] = {}
        for number, replacement in enumerate(result, 1):
            new += replacement
            if replacement:
                edits.lines[str(path)][number] = len(new)
        texts[path] = "\n".join(new)
    for path, text in texts.items():
        path.write_text(edits.renamed(text))
    return edits

"""Pairs of mechanical edits to one solution, a faulty one and a harmless one of the same shape.

Every edit is confirmed by running it. This file is run as a script, a process a problem, reading
and writing JSON; so it imports the standard library only. It is no sandbox: give it trusted code.
"""

import ast
import copy
import json
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

# Limits count executed lines, not seconds, so that every machine confirms the same edits.
LINES_A_CALL = 20_000
LINES_A_SUITE = 400_000
LONGEST_LITERAL = 36
RARE_INPUTS = 40
SOLUTION = "<solution>"

# (harmless, faulty). A zero or a one appears on both sides, so neither marks the fault.
NUMBER_REWRITES = (("{} + 0", "{} + 1"), ("{} * 1", "{} * 0"), ("{} - 0", "{} - 1"))
SEQUENCE_REWRITES = (("{}[0:]", "{}[1:]"), ("{} * 1", "{} * 0"), ("{}[::1]", "{}[::2]"))
MIRRORED = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
OFF_BY_ONE = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}

Arguments = tuple[Any, ...]


@dataclass(frozen=True)
class Edit:
    change: str  # the new code alone
    source: str  # the whole program


@dataclass(frozen=True)
class EditPair:
    shape: str
    harmless: Edit
    faulty: Edit


class OutOfLines(BaseException):
    """Not an Exception, so that the code under test does not catch it."""


def limited(call: Callable[[], Any], lines: int) -> tuple[bool, Any]:
    """Whether the call returned within its limit, and what."""

    def count(frame: Any, event: str, _argument: Any) -> Any:
        nonlocal lines
        # Comprehensions have frames before Python 3.12, so only their lines are counted.
        lines -= event == "line"
        if lines < 0:
            raise OutOfLines
        return count if frame.f_code.co_filename == SOLUTION else None

    sys.settrace(count)
    try:
        return True, call()
    except (Exception, OutOfLines):
        return False, None
    finally:
        sys.settrace(None)


class CodeProblem:
    def __init__(self, source: str, name: str, tests: str, rng: random.Random) -> None:
        self.source, self.name, self.tests, self.rng = source, name, tests, rng
        self.parameters = [argument.arg for argument in self.entry(ast.parse(source)).args.args]
        tested: list[Arguments] = []
        usable = self.passes(source, tested)
        self.rare = self.rare_inputs(tested) if usable else []

    def entry(self, tree: ast.Module) -> ast.FunctionDef:
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        return next(function for function in functions if function.name == self.name)

    def load(self, source: str) -> dict[str, Any]:
        scope: dict[str, Any] = {}
        exec(compile(source, SOLUTION, "exec"), scope)
        return scope

    def passes(self, source: str, seen: list[Arguments]) -> bool:
        scope = self.load(source)
        solution = scope[self.name]

        def recorded(*arguments: Any) -> Any:
            seen.append(copy.deepcopy(arguments))
            return solution(*arguments)

        exec(self.tests, scope)
        random.seed(0)  # some tests draw their inputs
        return limited(lambda: scope["check"](recorded), LINES_A_SUITE)[0]

    def answers(self, source: str, inputs: list[Arguments]) -> list[tuple[bool, Any]]:
        solution = self.load(source)[self.name]
        return [limited(lambda a=a: solution(*copy.deepcopy(a)), LINES_A_CALL) for a in inputs]  # type: ignore[misc]

    def rare_inputs(self, tested: list[Arguments]) -> list[tuple[Arguments, Any]]:
        """Small changes to the tests' inputs that no test tries, with the solution's answers."""
        short = [a for a in tested if len(repr(a)) <= 2 * LONGEST_LITERAL]
        found: dict[str, Arguments] = {}
        for _ in range(4 * RARE_INPUTS if short else 0):
            arguments = tuple(vary(value, self.rng) for value in self.rng.choice(short))
            if arguments not in tested and len(repr(arguments)) <= LONGEST_LITERAL:
                found[repr(arguments)] = arguments
        inputs = list(found.values())[:RARE_INPUTS]
        answers = zip(inputs, self.answers(self.source, inputs), strict=True)
        return [(arguments, answer) for arguments, (ran, answer) in answers if ran]

    def confirmed(self, pair: EditPair) -> bool:
        """Both pass the tests; on rare inputs one is always right, the other sometimes wrong."""
        inputs = [arguments for arguments, _ in self.rare]
        right = [(True, answer) for _, answer in self.rare]
        faulty = zip(self.answers(pair.faulty.source, inputs), right, strict=True)
        return (
            any(found[0] and found != wanted for found, wanted in faulty)
            and self.answers(pair.harmless.source, inputs) == right
            and self.passes(pair.faulty.source, [])
            and self.passes(pair.harmless.source, [])
        )

    def guarded(self, arguments: Arguments, statement: str) -> Edit:
        """The solution, first running `statement` on exactly these arguments."""
        pairs = zip(self.parameters, arguments, strict=True)
        change = f"if {' and '.join(f'{name} == {value!r}' for name, value in pairs)}: {statement}"
        tree = ast.parse(self.source)
        function = self.entry(tree)
        function.body.insert(ast.get_docstring(function) is not None, ast.parse(change).body[0])
        return Edit(change, ast.unparse(tree))

    def special_cases(self) -> Iterator[EditPair]:
        """One input gets a fixed answer: its own, or that of another input."""
        short = [pair for pair in self.rare if len(repr(pair[1])) <= LONGEST_LITERAL]
        for arguments, answer in self.rng.sample(short, len(short)):
            others = [other for _, other in self.rng.sample(short, len(short)) if other != answer]
            if others:
                wrong = min(others, key=lambda other: abs(len(repr(other)) - len(repr(answer))))
                edits = (self.guarded(arguments, f"return {value!r}") for value in (answer, wrong))
                yield EditPair("special_case", *edits)

    def rewrites(self) -> Iterator[EditPair]:
        """On one input an argument is rewritten: to itself, or to something else."""
        for arguments, _ in self.rng.sample(self.rare, len(self.rare)):
            name, value = self.rng.choice(list(zip(self.parameters, arguments, strict=True)))
            if type(value) in (int, float, str, list, tuple):
                forms = NUMBER_REWRITES if type(value) in (int, float) else SEQUENCE_REWRITES
                statements = (f"{name} = {form.format(name)}" for form in self.rng.choice(forms))
                yield EditPair("rewrite", *(self.guarded(arguments, s) for s in statements))

    def boundaries(self) -> Iterator[EditPair]:
        """A comparison is turned round: exactly, or with its boundary moved."""
        for place in range(len(comparisons(ast.parse(self.source)))):
            edits = []
            for moved in (False, True):
                tree = ast.parse(self.source)
                node = comparisons(tree)[place]
                operator: Any = MIRRORED[type(node.ops[0])]
                node.left, node.comparators = node.comparators[0], [node.left]
                node.ops = [OFF_BY_ONE[operator]() if moved else operator()]
                edits.append(Edit(ast.unparse(node), ast.unparse(tree)))
            yield EditPair("boundary", *edits)

    def pairs(self, count: int) -> list[EditPair]:
        """Up to `count` confirmed pairs, taking the shapes in turn."""
        guards = self.rng.sample([self.special_cases(), self.rewrites()], 2)
        shapes = [filter(self.confirmed, shape) for shape in (self.boundaries(), *guards)]
        found: list[EditPair] = []
        for _ in range(count if self.rare else 0):
            for shape in shapes:
                if len(found) < count and (pair := next(shape, None)):
                    found.append(pair)
        return found


def comparisons(tree: ast.AST) -> list[ast.Compare]:
    found = [node for node in ast.walk(tree) if isinstance(node, ast.Compare)]
    return [node for node in found if len(node.ops) == 1 and type(node.ops[0]) in MIRRORED]


def vary(value: Any, rng: random.Random) -> Any:
    """A value of the same type, near this one."""
    if type(value) is int:
        return value + rng.randint(-min(abs(value), 3), 6)
    if type(value) is float:
        return round(value + rng.choice((-0.5, 0.0, 0.5, 1.0)), 2)
    if type(value) not in (str, list, tuple) or not value:
        return value
    items = list(value)
    here, there = rng.randrange(len(items)), rng.randrange(len(items))
    move = rng.choice(("drop", "swap", "repeat", "vary"))
    if move == "drop":
        del items[here]
    elif move == "swap":
        items[here], items[there] = items[there], items[here]
    elif move == "repeat":
        items[here] = items[there]
    else:
        items[here] = vary(items[here], rng)
    return "".join(items) if type(value) is str else type(value)(items)


def main() -> None:
    job = json.load(sys.stdin)
    results, sys.stdout = sys.stdout, sys.stderr  # solutions may print
    problem = CodeProblem(job["source"], job["name"], job["tests"], random.Random(job["seed"]))
    json.dump([asdict(pair) for pair in problem.pairs(job["pairs"])], results)


if __name__ == "__main__":
    main()

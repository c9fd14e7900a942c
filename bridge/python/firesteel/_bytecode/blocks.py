"""Cuts instructions into blocks, and finds the nesting of branches and loops that they came from."""

import dis
import inspect
import itertools
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from .instructions import UNBOUND, Instruction, Resolver, local_count, normalize


@dataclass(eq=False)
class Block:
    offset: int
    line: int
    instructions: list[tuple[int, Instruction]] = field(default_factory=list)
    end: str = "Jump"
    # For a branch the side taken when true comes first, and for a loop its body.
    targets: list["Block"] = field(default_factory=list)
    handler: "tuple[Block, int, bool] | None" = None

    def successors(self) -> list["Block"]:
        return self.targets + [self.handler[0]] if self.handler else self.targets


def describe_code(code: CodeType, resolver: Resolver) -> dict[str, Any]:
    entry = _cut(code, resolver)
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        entry = _unsupported(code, "async")
    elif any("Yield" in map(_name, block.instructions) and _catches_all(block) for block in _in_order(entry)):
        entry = _unsupported(code, "a yield under finally or a bare except")
    blocks = _in_order(entry)
    nesting = _nest(blocks)
    if nesting is None:
        blocks = [_unsupported(code, "a jump into a loop")]
        nesting = ([[]], set())
    (joins, loops), live = nesting, _live_variables(blocks)
    number = {block: index for index, block in enumerate(blocks)}
    named = code.co_argcount + code.co_kwonlyargcount
    return {
        "name": code.co_name,
        "parameters": code.co_varnames[:named],
        "positional": code.co_argcount,
        "positional_only": code.co_posonlyargcount,
        "takes_rest": bool(code.co_flags & inspect.CO_VARARGS),
        "takes_keywords": bool(code.co_flags & inspect.CO_VARKEYWORDS),
        "is_generator": bool(code.co_flags & inspect.CO_GENERATOR),
        "locals": local_count(code),
        "blocks": [
            [
                [instruction for _, instruction in block.instructions],
                [line for line, _ in block.instructions] + [block.line],
                {block.end: [number[target] for target in block.targets]} if block.targets else block.end,
                block.handler and (number[block.handler[0]], *block.handler[1:]),
                joins[index],
                index in loops,
                sorted(live[block]),
            ]
            for index, block in enumerate(blocks)
        ],
    }


def _unsupported(code: CodeType, construct: str) -> Block:
    return Block(0, code.co_firstlineno, [(code.co_firstlineno, {"Unsupported": construct})], "Return")


def _cut(code: CodeType, resolver: Resolver) -> Block:
    steps = list(normalize(code, resolver))
    ranges = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    starts = {0} | {offset for entry in ranges for offset in (entry.start, entry.end, entry.target)}
    for step, following in itertools.pairwise(steps):
        if step.jump:
            starts |= {step.jump[1], following.offset}
    starts |= {steps[-1].jump[1]} if steps[-1].jump else set()
    blocks = {step.offset: Block(step.offset, step.line) for step in steps if step.offset in starts}
    for entry in ranges:
        for block in blocks.values():
            if entry.start <= block.offset < entry.end:
                block.handler = (blocks[entry.target], entry.depth, entry.lasti)

    block = blocks[0]
    for step, following in itertools.pairwise([*steps, steps[-1]]):
        block = blocks.get(step.offset, block)
        block.instructions += [(step.line, instruction) for instruction in step.instructions]
        block.line = step.line
        kind, offset = step.jump or ("Jump", following.offset)
        if kind in ("Return", "Raise"):
            block.end = kind
        elif kind == "Jump":
            block.targets = [blocks[offset]] if offset in blocks else []
        else:
            fall = blocks[following.offset]
            if step.after_jump:
                fall = Block(fall.offset, step.line, [(step.line, step.after_jump)], targets=[fall])
            block.end = "For" if kind == "For" else "Branch"
            block.targets = [blocks[offset], fall] if kind == "If" else [fall, blocks[offset]]
            if kind == "For" and block.instructions:
                header = Block(step.offset, step.line, [], "For", block.targets, block.handler)
                block.end, block.targets = "Jump", [header]
    for block in _in_order(blocks[0]):
        if block.handler and _only_cleans_up(block.handler[0]):
            block.handler = None
    return blocks[0]


def _name(entry: tuple[int, Instruction]) -> str:
    return entry[1] if isinstance(entry[1], str) else str(next(iter(entry[1])))


def _catches_all(block: Block) -> bool:
    """Whether a handler would run if a generator were closed here, which compiled code never does."""
    while block.handler:
        block = block.handler[0]
        names = list(map(_name, block.instructions))
        tests_class = block.end == "Branch" and names[-3:] == ["Copy", "Swap", "Apply"]
        if names[:1] == ["Take"] and not tests_class:
            return True
    return False


def _only_cleans_up(handler: Block) -> bool:
    """Whether an exception leaves the function through `handler` with nothing done that a caller can see."""
    for entry in handler.instructions:
        if _name(entry) not in ("Pop", "Swap", "Copy", "Store") and entry[1] != UNBOUND:
            return False
    return handler.end == "Raise" and (handler.handler is None or _only_cleans_up(handler.handler[0]))


def _in_order(entry: Block) -> list[Block]:
    """Return the blocks in reverse postorder, where only a loop jumps backwards."""
    order, seen, stack = [], {entry}, [(entry, iter(entry.successors()))]
    while stack:
        block, successors = stack[-1]
        following = next((successor for successor in successors if successor not in seen), None)
        if following:
            seen.add(following)
            stack.append((following, iter(following.successors())))
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def _nest(blocks: list[Block]) -> tuple[list[list[int]], set[int]] | None:
    """Return the joins that each block immediately dominates, and the loop headers; None if a loop has two entries.

    This is the structure of Ramsey's "Beyond Relooper" (2022).
    """
    number = {block: index for index, block in enumerate(blocks)}
    edges = [(number[block], number[successor]) for block in blocks for successor in block.successors()]
    handlers = {number[block.handler[0]] for block in blocks if block.handler}
    dominator, joined = {0: 0}, set(handlers)
    for source, target in edges:
        if source < target:
            if target in dominator:
                joined.add(target)
            other = dominator.get(target, source)
            while source != other:
                source, other = (dominator[source], other) if source > other else (source, dominator[other])
            dominator[target] = source
    loops = set()
    for source, target in edges:
        if source >= target:
            while source > target:
                source = dominator[source]
            if source != target:
                return None
            loops.add(target)
    joins: list[list[int]] = [[] for _ in blocks]
    for index in sorted(joined):
        joins[dominator[index]].append(index)
    return joins, loops


def _live_variables(blocks: list[Block]) -> dict[Block, set[int]]:
    """Return the variables that may be read from the start of each block."""
    live: dict[Block, set[int]] = {}
    written: dict[Block, set[int]] = {}
    for block in blocks:
        live[block], written[block] = set(), set()
        for _, instruction in block.instructions:
            match instruction:
                case {"Load": variable} | {"Take": variable} if variable not in written[block]:
                    live[block].add(variable)
                case {"Store": variable}:
                    written[block].add(variable)
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            needed = {variable for target in block.targets for variable in live[target]} - written[block]
            needed |= live[block.handler[0]] if block.handler else set()
            changed |= not needed <= live[block]
            live[block] |= needed
    return live

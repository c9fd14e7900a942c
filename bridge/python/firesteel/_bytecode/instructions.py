"""Turns the bytecode of CPython 3.11 to 3.14 into the compiler's one set of instructions.

An instruction is its name, or a dict from its name to its operands. What Python code can express is
not an instruction but a call of a model, through `Apply` or `Update`.
"""

import dis
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any, Protocol

VERSION = sys.version_info[:2]
Instruction = Any
UNBOUND: Instruction = {"Constant": "Unbound"}
NONE: Instruction = {"Constant": "None"}

OPERATORS = {
    "+": "Add", "-": "Subtract", "*": "Multiply", "/": "Divide", "//": "FloorDivide", "%": "Modulo", "**": "Power",
    "&": "And", "|": "Or", "^": "Xor", "<<": "ShiftLeft", ">>": "ShiftRight", "@": "MatrixMultiply",
    "<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "==": "Equal", "!=": "NotEqual",
}  # fmt: skip
IDLE = {
    "NOP", "RESUME", "PRECALL", "CACHE", "EXTENDED_ARG", "COPY_FREE_VARS", "NOT_TAKEN", "KW_NAMES",
}  # fmt: skip
CONSTRUCTS = {
    "BEFORE_WITH": "with", "LOAD_SPECIAL": "with", "GET_YIELD_FROM_ITER": "yield from", "LOAD_BUILD_CLASS": "class",
    "LOAD_SUPER_ATTR": "super", "GET_AWAITABLE": "await", "CHECK_EG_MATCH": "except*", "DELETE_ATTR": "del",
}  # fmt: skip
# Where a function's parts go in the record that stands for it, by the flag that CPython gives each.
FUNCTION_PARTS = {8: 0, 1: 1, 2: 2}


class Refusal(Exception):
    """The functions must stay in Python, for the reason given."""


class Resolver(Protocol):
    """Describes what a code object refers to."""

    def constant(self, value: Any) -> Any: ...
    def global_name(self, name: str) -> Any: ...
    def module(self, name: str, from_names: Any, level: int) -> Any: ...
    def model(self, name: str) -> int: ...
    def attribute_name(self, name: str) -> str: ...


@dataclass
class Step:
    """What stands for one of CPython's instructions. `jump` is a terminator's name and a target offset."""

    offset: int
    line: int
    instructions: list[Instruction]
    jump: tuple[str, int] | None = None
    after_jump: Instruction | None = None


def local_count(code: CodeType) -> int:
    """Count the variables, cells included, and one more that holds the exception being handled."""
    return len({*code.co_varnames, *code.co_cellvars}) + len(code.co_freevars) + 1


def normalize(code: CodeType, resolver: Resolver) -> Iterator[Step]:
    translator = _Translator(code, resolver)
    line = code.co_firstlineno
    for instruction in dis.get_instructions(code):
        line = (instruction.positions and instruction.positions.lineno) or line
        yield translator.step(instruction, line)


class _Translator:
    def __init__(self, code: CodeType, resolver: Resolver) -> None:
        self.code = code
        self.resolver = resolver
        self.handled = local_count(code) - 1
        self.keywords: tuple[str, ...] = ()
        self.constants: list[Any] = []

    def step(self, instruction: dis.Instruction, line: int) -> Step:
        name, step = instruction.opname, Step(instruction.offset, line, [])
        if name in ("STORE_GLOBAL", "DELETE_GLOBAL"):
            raise Refusal(f"assignment to the global {instruction.argval}, in {self.code.co_name} at line {line}")
        if name == "KW_NAMES":
            self.keywords = self.code.co_consts[instruction.arg or 0]
        if name.startswith(("JUMP", "POP_JUMP", "FOR_ITER")):
            self._jump(name, instruction.argval, step)
        elif name in ("RETURN_VALUE", "RETURN_CONST"):
            step.instructions = [self._constant(instruction.argval)] if name == "RETURN_CONST" else []
            step.jump = ("Return", 0)
        elif name in ("RAISE_VARARGS", "RERAISE"):
            count = 1 if name == "RERAISE" else instruction.arg or 0
            step.instructions = [{"Take": self.handled}] if count == 0 else ["Pop"] * (count - 1)
            step.jump = ("Raise", 0)
        elif name not in IDLE:
            arg = instruction.arg or 0
            families = (self._variables, self._values, self._operators, self._containers, self._calls)
            found = next((made for family in families if (made := family(name, arg, instruction)) is not None), None)
            step.instructions = [{"Unsupported": CONSTRUCTS.get(name, name)}] if found is None else found
        return step

    def _jump(self, name: str, target: int, step: Step) -> None:
        if name.endswith("NONE"):
            step.instructions = [NONE, "Is"]
            step.jump = ("Unless" if "NOT_NONE" in name else "If", target)
        elif "_IF_" in name:
            step.jump = ("If" if "TRUE" in name else "Unless", target)
            if name.endswith("OR_POP"):
                step.instructions, step.after_jump = [{"Copy": 1}], "Pop"
        else:
            step.jump = ("For" if name == "FOR_ITER" else "Jump", target)

    def _constant(self, value: Any) -> Instruction:
        self.constants.append(value)
        return {"Constant": self.resolver.constant(value)}

    def _global(self, instruction: dis.Instruction) -> Any:
        """Two built-in functions have a second model, for where it is known what becomes of their result."""
        found, model = self.resolver.global_name(instruction.argval), self.resolver.model
        if found == {"Entity": model("builtins.next")} and "StopIteration" in self.code.co_names:
            return {"Entity": model("next_in_try")}
        is_called = (instruction.arg or 0) & 1
        if found == {"Entity": model("builtins.int")} and is_called and _start(instruction) in _dividends(self.code):
            return {"Entity": model("int_before_remainder")}
        return found

    def _apply(self, model: str, count: int) -> Instruction:
        return {"Apply": [self.resolver.model(model), count]}

    def _update(self, model: str, count: int, depth: int) -> Instruction:
        return {"Update": [self.resolver.model(model), count, depth]}

    def _variables(self, name: str, arg: int, _: dis.Instruction) -> list[Instruction] | None:
        match name.replace("_BORROW", ""):
            case "LOAD_FAST" | "LOAD_FAST_CHECK" | "LOAD_CLOSURE":
                return [{"Load": arg}]
            case "LOAD_FAST_AND_CLEAR":
                return [{"Take": arg}, UNBOUND, {"Store": arg}]
            case "STORE_FAST":
                return [{"Store": arg}]
            case "DELETE_FAST":
                return [{"Load": arg}, "Pop", UNBOUND, {"Store": arg}]
            case "LOAD_FAST_LOAD_FAST":
                return [{"Load": arg >> 4}, {"Load": arg & 15}]
            case "STORE_FAST_LOAD_FAST":
                return [{"Store": arg >> 4}, {"Load": arg & 15}]
            case "STORE_FAST_STORE_FAST":
                return [{"Store": arg >> 4}, {"Store": arg & 15}]
            case "MAKE_CELL":
                return [{"Take": arg}, "MakeCell", {"Store": arg}]
            case "LOAD_DEREF":
                return [{"Take": arg}, "LoadCell"]
            case "STORE_DEREF":
                return [{"Take": arg}, "StoreCell"]
            case "DELETE_DEREF":
                return [UNBOUND, {"Take": arg}, "StoreCell"]
            case "PUSH_EXC_INFO":
                return [{"Take": self.handled}, {"Swap": 2}, {"Copy": 1}, {"Store": self.handled}]
            case "POP_EXCEPT":
                return [{"Store": self.handled}]
            case "POP_TOP" | "POP_ITER":
                return ["Pop"]
            case "COPY" | "SWAP":
                return [{name.title(): arg}]
            case "END_FOR":
                # Our loops pop their iterator, which from 3.13 the next instruction expects to do.
                return [NONE] if VERSION >= (3, 13) else []
        return None

    def _values(self, name: str, arg: int, instruction: dis.Instruction) -> list[Instruction] | None:
        value, resolver = instruction.argval, self.resolver
        match name:
            case "LOAD_CONST" | "LOAD_SMALL_INT":
                return [self._constant(value)]
            case "LOAD_ASSERTION_ERROR":
                return [self._constant(AssertionError)]
            case "LOAD_COMMON_CONSTANT":
                return [self._constant((AssertionError, NotImplementedError, tuple, all, any)[arg])]
            case "LOAD_GLOBAL":
                return [UNBOUND] * (arg & 1) + [{"Constant": self._global(instruction)}]
            case "PUSH_NULL":
                return [UNBOUND]
            case "RETURN_GENERATOR":
                return [NONE]
            case "LOAD_ATTR" | "LOAD_METHOD":
                is_method = name == "LOAD_METHOD" or (VERSION >= (3, 12) and arg & 1)
                return [{"Attribute": resolver.attribute_name(value)}] + [UNBOUND] * is_method
            case "STORE_ATTR":
                return [{"StoreAttribute": value}]
            case "IMPORT_NAME":
                return ["Pop", "Pop", {"Constant": resolver.module(value, self.constants[-1], self.constants[-2])}]
            case "IMPORT_FROM":
                return [{"Copy": 1}, {"Attribute": resolver.attribute_name(value)}]
        return None

    def _operators(self, name: str, arg: int, instruction: dis.Instruction) -> list[Instruction] | None:
        symbol = instruction.argrepr
        match instruction.argrepr if name == "CALL_INTRINSIC_1" else name:
            case "BINARY_OP" | "BINARY_SUBSCR" if symbol in ("", "[]"):
                return [{"Special": ["__getitem__", 2]}]
            case "BINARY_OP":
                return [{"InPlace" if symbol.endswith("=") else "Binary": OPERATORS[symbol.rstrip("=")]}]
            case "COMPARE_OP":
                return [{"Binary": OPERATORS[instruction.argval]}] + ["Truth"] * symbol.startswith("bool")
            case "IS_OP":
                return ["Is"] + ["Not"] * arg
            case "CONTAINS_OP":
                return [self._apply("is_in", 2)] + ["Not"] * arg
            case "UNARY_NOT":
                return ["Not"]
            case "TO_BOOL":
                return ["Truth"]
            case "UNARY_NEGATIVE":
                return [{"Special": ["__neg__", 1]}]
            case "UNARY_POSITIVE" | "INTRINSIC_UNARY_POSITIVE":
                return [{"Special": ["__pos__", 1]}]
            case "UNARY_INVERT":
                return [{"Special": ["__invert__", 1]}]
            case "LIST_TO_TUPLE" | "INTRINSIC_LIST_TO_TUPLE":
                return [self._apply("builtins.tuple", 1)]
            case "INTRINSIC_STOPITERATION_ERROR":
                return []
            case "CHECK_EXC_MATCH":
                return [{"Copy": 2}, {"Swap": 2}, self._apply("builtins.isinstance", 2)]
            case "GET_ITER":
                return [self._apply("iterable", 1)]
            case "GET_LEN":
                return [{"Copy": 1}, self._apply("builtins.len", 1)]
            case "MATCH_SEQUENCE" | "MATCH_MAPPING":
                return [{"Copy": 1}, self._apply(name.lower(), 1)]
            case "MATCH_KEYS":
                return [{"Copy": 2}, {"Copy": 2}, self._apply("match_keys", 2)]
            case "MATCH_CLASS":
                return [self._constant(arg), self._apply("match_class", 4)]
            case "FORMAT_VALUE":
                spec = [] if arg & 4 else [self._constant("")]
                return [*spec, self._constant(" sra"[arg & 3].strip()), self._apply("format_field", 3)]
            case "CONVERT_VALUE":
                return [self._constant(" sra"[arg]), self._apply("convert_field", 2)]
            case "FORMAT_SIMPLE" | "FORMAT_WITH_SPEC":
                return [self._apply("builtins.format", 1 if name == "FORMAT_SIMPLE" else 2)]
        return None

    def _containers(self, name: str, arg: int, _: dis.Instruction) -> list[Instruction] | None:
        match name:
            case "BUILD_TUPLE":
                return [{"Tuple": arg}]
            case "BUILD_LIST":
                return [{"List": arg}]
            case "BUILD_SET":
                return [{"Tuple": arg}, self._apply("builtins.set", 1)]
            case "BUILD_MAP":
                return [{"Tuple": 2 * arg}, self._apply("build_dict", 1)]
            case "BUILD_CONST_KEY_MAP":
                return [{"Tuple": arg + 1}, self._apply("build_dict_with_keys", 1)]
            case "BUILD_STRING":
                return [{"Tuple": arg}, self._apply("concatenate", 1)]
            case "BUILD_SLICE":
                return [self._apply("builtins.slice", arg)]
            case "BINARY_SLICE":
                return [self._apply("builtins.slice", 2), {"Special": ["__getitem__", 2]}]
            case "STORE_SLICE":
                return [self._apply("builtins.slice", 2), self._apply("store_item", 3), "Pop"]
            case "STORE_SUBSCR":
                return [self._apply("store_item", 3), "Pop"]
            case "DELETE_SUBSCR":
                return [{"Special": ["__delitem__", 2]}, "Pop"]
            case "LIST_APPEND":
                return [self._update("appended", 1, arg)]
            case "LIST_EXTEND" | "SET_ADD" | "SET_UPDATE" | "DICT_UPDATE" | "DICT_MERGE":
                return [self._update(name.lower(), 1, arg)]
            case "MAP_ADD":
                return [self._update("map_add", 2, arg)]
            case "UNPACK_SEQUENCE":
                return [self._constant(arg), self._apply("unpack", 2), "Unpack"]
            case "UNPACK_EX":
                return [self._constant(arg & 255), self._constant(arg >> 8), self._apply("unpack_rest", 3), "Unpack"]
        return None

    def _calls(self, name: str, arg: int, _: dis.Instruction) -> list[Instruction] | None:
        match name:
            case "CALL":
                keywords, self.keywords = self.keywords, ()
                return [{"Call": [arg, keywords]}]
            case "CALL_KW":
                return ["Pop", {"Call": [arg, self.constants[-1]]}]
            case "CALL_FUNCTION_EX":
                absent = [] if arg & 1 or VERSION >= (3, 14) else [UNBOUND]
                return [*absent, self._update("builtins.tuple", 0, 2), "CallSpread"]
            case "MAKE_FUNCTION":
                return [part for flag in (8, 4, 2, 1) if arg & flag for part in _attach(flag)]
            case "SET_FUNCTION_ATTRIBUTE":
                return _attach(arg)
            case "YIELD_VALUE":
                return ["Yield"]
        return None


def _start(instruction: dis.Instruction) -> object:
    return instruction.positions and (instruction.positions.lineno, instruction.positions.col_offset)


def _dividends(code: CodeType) -> set[object]:
    """Return where each call starts that is followed by `%` and a name or a constant."""
    steps = list(dis.get_instructions(code))
    triples = zip(steps, steps[1:], steps[2:], strict=False)
    return {_start(call) for call, _, last in triples if call.opname == "CALL" and last.argrepr == "%"}


def _attach(flag: int) -> list[Instruction]:
    return [{"Attach": FUNCTION_PARTS[flag]}] if flag in FUNCTION_PARTS else [{"Swap": 2}, "Pop"]

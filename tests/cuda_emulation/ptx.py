"""Rewrites inline PTX into calls of the functions in instructions.h."""

import re

TURING, AMPERE, HOPPER = "__CUDA_ARCH__ >= 750", "__CUDA_ARCH__ >= 800", "__CUDA_ARCH_FEAT_SM90_ALL"
TYPES = {"h": "unsigned short", "r": "unsigned", "l": "unsigned long", "f": "float", "d": "double", "n": "int"}

# Each instruction: where it exists, its text, and the call. In the text, `@` is an operand and `@@` a list of them.
INSTRUCTIONS = [
    (AMPERE, r"cp.async.(?:ca|cg(?=.*\],16\b)).shared.global\[@\],\[@\],(4|8|16)", r"copy_async(\1, \2, \3, \3)"),
    (AMPERE, r"cp.async.(?:ca|cg(?=.*\],16\b)).shared.global\[@\],\[@\],(4|8|16),@", r"copy_async(\1, \2, \3, \4)"),
    (AMPERE, r"cp.async.commit_group", "commit_copies()"),
    (AMPERE, r"cp.async.wait_group @", r"wait_for_copies(\1)"),
    (TURING, r"ldmatrix.sync.aligned.m8n8.x4.shared.b16@@,\[@\]", r"ldmatrix(__LINE__, {\1, \2, false})"),
    (TURING, r"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16@@,\[@\]", r"ldmatrix(__LINE__, {\1, \2, true})"),
    *(
        (AMPERE, rf"mma.sync.aligned.{form}@@,@@,@@,\3", r"mma(__LINE__, {Type::\1, Type::\2, \3, \4, \5})")
        for form in (
            r"m16n8k16.row.col.f32.(b?f16).(\1).f32",
            r"m16n8k8.row.col.f32.(tf32).(tf32).f32",
            r"m16n8k32.row.col.s32.([su]8).([su]8).s32",
        )
    ),
    (AMPERE, r"cvt.rna.tf32.f32 @,@", r"tf32_from_float(\1, \2)"),
    (TURING, r"cvt.f32.f16 @,@", r"float_from_half(\1, \2)"),
    (TURING, r"cvt.rn.f16.f(?:32|64) @,@", r"half_from_double(\1, \2)"),
    (HOPPER, r"fence.proxy.async(?:.shared::cta)?", "fence_async_proxy()"),
    (HOPPER, r"wgmma.fence.sync.aligned", "fence_wgmma(__LINE__)"),
    (HOPPER, r"wgmma.commit_group.sync.aligned", "commit_wgmma(__LINE__)"),
    (HOPPER, r"wgmma.wait_group.sync.aligned @", r"wait_for_wgmma(__LINE__, \1)"),
    (
        HOPPER,
        r"wgmma.mma_async.sync.aligned.m64n(\d+)k16.f32.(b?f16).\2@@,@,@,1,1,1,([01]),([01])",
        r"wgmma<\1>(__LINE__, \3, {Type::\2, \4, \6}, {Type::\2, \5, \7})",
    ),
    (
        HOPPER,
        r"wgmma.mma_async.sync.aligned.m64n(\d+)k32.s32.([su]8).([su]8)@@,@,@,1",
        r"wgmma<\1>(__LINE__, \4, {Type::\2, \5, false}, {Type::\3, \6, false})",
    ),
]

STATEMENT = re.compile(r'\basm\s*(?:volatile\s*)?\(((?:\s*"[^"]*")+)((?:[^";]|"[^"]*")*)\)\s*;')
CONSTRAINT = re.compile(r'"([=+]?)([a-z])"\s*(?=\()')


class Unsupported(Exception):
    pass


def rewrite(source: str) -> str:
    return STATEMENT.sub(_statement, source)


def _statement(match: re.Match[str]) -> str:
    text = re.sub(r'"\s*"|"|\\[nt]', "", match[1])
    operands = [_operand(each) for each in CONSTRAINT.finditer(match[2])]
    calls = "".join(_call(instruction) for instruction in text.split(";") if instruction.strip())
    calls = re.sub(r"%(\d+)", lambda number: operands[int(number[1])], calls)
    return "{" + calls.replace("\n", " ") + "}" + "\n" * match[0].count("\n")


def _operand(constraint: re.Match[str]) -> str:
    """The value of an input, or the address of an output."""
    is_output, register = constraint[1], TYPES[constraint[2]]
    rest, depth = constraint.string[constraint.end() :], 0
    for bracket in re.finditer(r"[()]", rest):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            expression = rest[: bracket.end()]
            return f"EMULATION_OUTPUT({register}, {expression})" if is_output else f"({register}){expression}"
    raise Unsupported(f"unbalanced parentheses in the operand {rest}")


def _call(instruction: str) -> str:
    compact = re.sub(r" ?([][{},]) ?", r"\1", " ".join(instruction.split()))
    for condition, text, call in INSTRUCTIONS:
        if match := re.fullmatch(text.replace("@@", r"(\{[%\d,]+\})").replace("@", r"(%?\d+)"), compact):
            call = match.expand(call).replace("Type::", "emulation::Type::")
            return f'static_assert({condition}, "not on this architecture"); emulation::{call};'
    raise Unsupported(f"the emulation does not know the instruction '{instruction.strip()}'")

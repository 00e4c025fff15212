#!/usr/bin/env python3
"""Estimates the cycles of the NEON kernels' inner loops, with llvm-mca.

Prints Markdown tables. A cell is the cycles of one step of a product, or of 256
multiplications in a float32 operation, and their ratio to the floor: what the
core's busiest unit needs for the loads and multiply-adds alone. Widening a half
float counts as part of loading it.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# In the order of neon::Arithmetic and of TileFormat.
ARITHMETICS = (
    "float32",
    "bfloat16",
    "fp16",
    "fixed16",
    "int8",
    "int8, dot",
    "int8x16, dot",
)
FORMATS = ("64x4", "32x4", "16x4", "16x1", "8x4", "4x4", "1x16", "1x4", "1x1")
COLUMNS = (*FORMATS, "2:4", "Window", "GRU", "LSTM")

# A part of each function's name. Of several sizes, these are typical.
OPERATIONS = {
    "Depthwise": r"SmallProducts<\S*Neon>::Depthwise\(",
    "Contract": r"SmallProducts<\S*Neon>::ContractRows<4, 2>\(",
    "Stack, 8 steps": r"RowProduct<\S*Neon>::RunTile<1, 8>\(",
    "Stack, 24 steps": r"RowProduct<\S*Neon>::RunTile<3, 4>\(",
    "GRU of 8": r"SmallCell<\S*Neon, 3, 1>::Run\(",
    "LSTM of 16": r"SmallCell<\S*Neon, 4, 2>::Run\(",
}

ITERATIONS = 100
KERNEL = re.compile(
    r"neon::Product<\(.*?Arithmetic\)(\d+), unsigned short, "
    r"\(.*?TileFormat\)(\d+), (\d+)>::Run\("
)
TWO_FOUR = re.compile(
    r"TwoFourProduct<\S*Neon(Dot)?, (?:csrblocksparse::)?([\w ]+), unsigned short, "
    r"(\d+), \S+>::Run\("
)
CELL = re.compile(r"FusedCell<.*Neon, (?:csrblocksparse::)?(\w+), (\d)>::Run\(")
WEIGHTS = ("float", "bfloat16", "fp16", "short", "signed char")
BRANCH = re.compile(r"(b|b\.\w+|cbn?z|tbn?z)\b.*\s0x([0-9a-f]+) <")
LEAVE = re.compile(r"(bl|ret)\b")
JUMP = re.compile(r"(b|blr?|br|ret|cbn?z|tbn?z)\b")
MULTIPLY = re.compile(r"(fmla|fmul|smlal2?|smull2?|sadalp|sdot)\s")
LOAD_OR_ADD = re.compile(r"(ldr\w*|ldur|ldp|ld1r|shll|fcvtl|fadd)\s(?!.*\bsp\b)")

Loop = list[str]


@dataclass(frozen=True, order=True)
class Kernel:
    """Places in ARITHMETICS and COLUMNS, and the columns of input."""

    arithmetic: int
    column: int
    batch: int


def run(command: list[str], text: str = "") -> str:
    """Returns what a command prints."""
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def read_functions(objdump: str, binary: Path) -> dict[str, str]:
    """Returns the assembly of each function, by its heading."""
    listing = run(
        [objdump, "-dC", "--no-show-raw-insn", "--mattr=+dotprod", str(binary)]
    )
    parts = (text.strip().partition("\n") for text in listing.split("\n\n"))
    return {heading: assembly for heading, _, assembly in parts}


def multiplies(loop: Loop) -> int:
    """Counts the instructions that multiply."""
    return sum(bool(MULTIPLY.match(line)) for line in loop)


def inner_loop(assembly: str) -> Loop:
    """Returns the straight loop that multiplies most, or else the shortest."""
    lines = re.findall(r"^ *([0-9a-f]+):\s+(.*)", assembly, re.MULTILINE)
    code = {int(address, 16): text for address, text in lines}
    loops = []
    for address, instruction in code.items():
        branch = BRANCH.match(instruction)
        if branch and min(code) <= (start := int(branch[2], 16)) < address:
            body = [code[at] for at in range(start, address, 4)]
            if multiplies(body) and not any(map(LEAVE.match, body)):
                loops.append([*body, instruction])
    loops.sort(key=len)
    # Clang leaves some loops from the middle.
    straight = [loop for loop in loops if not any(map(JUMP.match, loop[:-1]))]
    loop = max(straight, key=multiplies, default=loops[0])
    # The assembler wants a label where the disassembler gives an address.
    return [re.sub(r"0x[0-9a-f]+ <.*", ".", line) for line in loop]


def product_of(heading: str) -> Kernel | None:
    """Says which product a function is, if it is one with 16-bit indices."""
    if name := KERNEL.search(heading):
        return Kernel(*map(int, name.groups()))
    if name := TWO_FOUR.search(heading):
        arithmetic = WEIGHTS.index(name[2]) + bool(name[1])
        return Kernel(arithmetic, COLUMNS.index("2:4"), int(name[3]))
    if name := CELL.search(heading):
        column = COLUMNS.index("GRU" if name[2] == "3" else "LSTM")
        return Kernel(WEIGHTS.index(name[1]), column, 1)
    return None


def simulate(mca: str, cpu: str, loops: list[Loop], figure: str) -> list[float]:
    """Returns one of llvm-mca's summary figures for each loop."""
    regions = "".join(
        "\n".join(["# LLVM-MCA-BEGIN", *loop, "# LLVM-MCA-END\n"]) for loop in loops
    )
    options = [f"-mcpu={cpu}", f"-iterations={ITERATIONS}", "-mattr=+dotprod"]
    views = ["-instruction-info=0", "-resource-pressure=0"]
    report = run([mca, "-mtriple=aarch64", *options, *views], regions)
    return [float(value) for value in re.findall(rf"{figure}: +([\d.]+)", report)]


def estimate(mca: str, cpu: str, loops: list[Loop]) -> list[tuple[float, float]]:
    """Returns the cycles of one round of each loop, and their ratio to the floor."""
    essentials = [
        [line for line in loop if MULTIPLY.match(line) or LOAD_OR_ADD.match(line)]
        for loop in loops
    ]
    totals = simulate(mca, cpu, loops, "Total Cycles")
    floors = simulate(mca, cpu, essentials, "Block RThroughput")
    return [
        (total / ITERATIONS, total / ITERATIONS / floor)
        for total, floor in zip(totals, floors, strict=True)
    ]


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    """Prints it as Markdown."""
    for row in [headings, ["---"] * len(headings), *rows]:
        print(f"| {' | '.join(row)} |")
    print()


def print_products(mca: str, cpu: str, loops: dict[Kernel, Loop]) -> None:
    """Prints a row for each arithmetic and batch, and a column for each loop."""
    estimates = estimate(mca, cpu, list(loops.values()))
    cells = {
        kernel: f"{cycles:.0f}, {ratio:.2f}"
        for kernel, (cycles, ratio) in zip(loops, estimates, strict=True)
    }
    rows = [
        [ARITHMETICS[arithmetic], str(batch)]
        + [cells.get(Kernel(arithmetic, f, batch), "") for f in range(len(COLUMNS))]
        for arithmetic, batch in sorted({(k.arithmetic, k.batch) for k in loops})
    ]
    print_table([cpu, "Batch", *COLUMNS], rows)


def print_operations(mca: str, cpus: list[str], loops: dict[str, Loop]) -> None:
    """Prints a row for each CPU, and a column for each operation."""
    bodies = list(loops.values())
    rounds = [256 / (4 * multiplies(loop)) for loop in bodies]
    rows = []
    for cpu in cpus:
        scaled = zip(estimate(mca, cpu, bodies), rounds, strict=True)
        cells = [f"{cycles * n:.0f}, {ratio:.2f}" for (cycles, ratio), n in scaled]
        rows.append([cpu, *cells])
    print_table(["CPU", *loops], rows)


def main() -> int:
    """Returns the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="an unstripped ARM64 library")
    parser.add_argument(
        "--cpus", nargs="+", default=["cortex-a55", "neoverse-v2"], metavar="CPU"
    )
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 4], metavar="N")
    parser.add_argument(
        "--llvm",
        default="19",
        metavar="VERSION",
        help="as in llvm-mca-VERSION (default: %(default)s)",
    )
    args = parser.parse_args()

    functions = read_functions(f"llvm-objdump-{args.llvm}", args.binary)
    products = {
        kernel: inner_loop(assembly)
        for heading, assembly in functions.items()
        if (kernel := product_of(heading)) and kernel.batch in args.batches
    }
    operations = {
        name: inner_loop(assembly)
        for name, pattern in OPERATIONS.items()
        for heading, assembly in functions.items()
        if re.search(pattern, heading)
    }
    if not products or not operations:
        sys.exit(f"{args.binary} has no NEON kernels")
    mca = f"llvm-mca-{args.llvm}"
    for cpu in args.cpus:
        print_products(mca, cpu, products)
    print_operations(mca, args.cpus, operations)
    return 0


if __name__ == "__main__":
    sys.exit(main())

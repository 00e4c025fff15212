"""Every fenced block of the manual is compiled, run or checked.

frameworks_test.py has the Python samples that need PyTorch, and recipes_test.py
the commands that need published models.
"""

import os
import re
import subprocess

import contexts
import pytest
import shell
from contexts import matching
from driver import call, succeed
from manual import ROOT, SAMPLES, samples

HEADERS = {
    "c": '#include <stdio.h>\n#include "sparse_matmul/c_api.h"\n',
    "cpp": '#include <thread>\n#include "sparse_matmul/sparse_matmul.h"\n',
}
STANDARDS = {"c": ["-xc", "-std=c99"], "cpp": ["-xc++", "-std=c++17"]}
INCLUDE = re.compile(r"^#include.*$", re.MULTILINE)


def each(chosen):
    return pytest.mark.parametrize("sample", list(chosen), ids=str)


def test_every_sample_has_a_language_that_is_checked():
    # tests/tools/web checks the JavaScript.
    checked = samples("c", "cpp", "python", "sh", "console", "text", "cmake", "js")
    assert [str(sample) for sample in SAMPLES if sample not in checked] == []


def test_every_context_has_a_sample():
    keys = [
        *contexts.PARAMETERS,
        *contexts.DEFINITIONS,
        *contexts.SETUPS,
        *contexts.USES,
    ]
    assert [key for key in keys if not any(key in s.text for s in SAMPLES)] == []


def is_program(sample):
    return "int main(" in sample.text


def located(sample, text):
    return f'\n#line {sample.line} "{sample.page}"\n{text}'


def wrapped(sample, name):
    includes = "".join(f"{line}\n" for line in INCLUDE.findall(sample.text))
    body = located(sample, INCLUDE.sub("", sample.text))
    parameters = ", ".join(matching(contexts.PARAMETERS, sample)) or "void"
    if sample.language == "c":
        # For the fragments that leave out their buffer for messages.
        return (
            f"{includes}void {name}({parameters}) {{ char message[99]; {{{body}}} }}\n"
        )
    if not any(key in sample.text for key in contexts.DEFINITIONS):
        body = f"absl::Status Sample({parameters}) {{{body}return {{}}; }}"
    using = "using namespace sparse_matmul; using namespace csrblocksparse;"
    return f"{includes}namespace {name} {{ {using} {body} }}\n"


def check_compiles(language, source):
    flags = ["-fsyntax-only", "-Wall", "-Wno-unused", "-Werror", f"-I{ROOT}"]
    result = subprocess.run(
        [os.environ.get("CXX", "c++"), *STANDARDS[language], *flags, "-"],
        input=source,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        pytest.fail(result.stderr, pytrace=False)


@pytest.mark.parametrize("language", HEADERS)
def test_fragments_compile(language):
    """All in one file, since the headers take most of the time."""
    fragments = [sample for sample in samples(language) if not is_program(sample)]
    parts = [wrapped(sample, f"sample_{i}") for i, sample in enumerate(fragments)]
    check_compiles(language, HEADERS[language] + "".join(parts))


@each(filter(is_program, samples("c", "cpp")))
def test_a_whole_program_compiles_as_it_is(sample):
    check_compiles(sample.language, located(sample, sample.text))


@each(s for s in samples("python") if not contexts.needs_framework(s))
def test_python_runs(sample, among_files):
    contexts.run_python(sample)


@each(s for s in samples("sh") if s.page.name != "recipes.md")
def test_shell_commands_run_or_are_real(sample, among_files):
    for words in shell.split(sample.text):
        shell.check(words)


@each(samples("console"))
def test_output_starts_as_shown(sample, among_files):
    """Its figures are another model's, so only the words are compared."""
    command, first_line, *_ = sample.text.splitlines()
    assert command.startswith("$ ")
    assert "\n$ " not in sample.text
    (words,) = shell.split(command[2:])
    is_refusal = first_line.startswith("sparse-matmul: ")
    output = call(*words[1:]).stderr.decode() if is_refusal else shell.check(words)
    shown, printed = (
        re.findall("[A-Za-z]{2,}", text.partition("\n")[0])
        for text in (first_line, output)
    )
    assert shown == printed


@each(samples("text"))
def test_a_synopsis_has_real_flags(sample):
    for usage in re.split(r"\n(?=\S)", sample.text):
        program, subcommand, *_ = usage.split()
        if program == "sparse-matmul":
            known = succeed(subcommand, "--help")
            flags = set(re.findall(r"--[a-z-]+", known)) - {"--help"}
            assert {f for f in flags if f not in sample.page.read_text()} == set()
        else:
            assert program == "sparse-matmul-vocoder", "Not a synopsis"
            known = (ROOT / "examples/vocoder/main.cc").read_text()
        assert set(re.findall(r"--[a-z-]+", usage)) <= set(
            re.findall(r"--[a-z-]+", known)
        )


@each(samples("cmake"))
def test_cmake_calls_are_those_of_apps_that_the_tests_build(sample):
    projects = ROOT.glob("tests/package/*app/CMakeLists.txt")
    built = " ".join(" ".join(path.read_text().split()) for path in projects)
    for line in sample.text.splitlines():
        if call := line.partition("#")[0].strip():
            command, arguments = re.fullmatch(r"(\w+)\((.*)\)", call).groups()
            # The first argument is otherwise the app's own name.
            first = (
                r"\w+" if command != "find_package" else re.escape(arguments.split()[0])
            )
            rest = "".join(f" {re.escape(word)}" for word in arguments.split()[1:])
            assert re.search(rf"{command}\({first}{rest}\)", built), call

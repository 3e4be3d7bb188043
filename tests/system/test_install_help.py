"""The man page and the bash completion keep up with --help."""

import re

import pytest

from harness.paths import COREBUSY, REPO
from harness.process import run

PACKAGING = REPO / "packaging"


@pytest.fixture(scope="module")
def helps():
    """{command: its help}"""
    listing = run(COREBUSY, "--help").stdout.split("Commands")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()[1:]]
    assert {"stat", "serve", "check"} <= set(commands)
    return {command: run(COREBUSY, command, "--help").stdout for command in commands}


def options_in(text):
    return set(re.findall(r"(?:^  |(?<=^  -\w),)(--?\w[\w-]*)", text, re.MULTILINE))


def complete(*words):
    """What bash offers for the last word, without the bash-completion package."""
    script = """
        source "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _corebusy "$1" "${@: -1}" "${@: -2:1}"
        printf '%s\n' "${COMPREPLY[@]}"
    """
    result = run("bash", "-c", script, PACKAGING / "completion.bash", COREBUSY, *words)
    assert result.stderr == ""
    return set(result.stdout.split())


def test_each_command_has_examples(helps):
    for command, text in helps.items():
        assert f"corebusy {command}" in text.split("Examples:")[1]


def test_man_page_has_exactly_the_commands_options_and_statuses(helps):
    page = (PACKAGING / "corebusy.1.scd").read_text()

    def entries(section):
        text = page.split(f"\n# {section}\n")[1].split("\n# ")[0]
        return set(re.findall(r"(?:^|(?<=^\*-\w\*), )\*([\w-]+)\*", text, re.MULTILINE))

    assert entries("COMMANDS") == set(helps)
    assert entries("OPTIONS") == options_in("".join(helps.values())) | {"--", "-V", "--version"}
    assert entries("EXIT STATUS") == {"0", "1", "2", "3", "4", "125", "126", "127", "128"}


def test_completion_has_each_command_and_its_own_options(helps):
    assert complete("") == set(helps)
    assert complete("-") == options_in(helps["stat"]) | {"--version"}
    for command, text in helps.items():
        assert complete(command, "-") == options_in(text)


@pytest.mark.parametrize(
    "words, expected",
    [
        (["re"], {"record", "report"}),
        (["--by", "co"], {"core", "comm"}),
        (["profile", "--by", "comm,s"], {"comm,symbol"}),
        (["profile", "--format", "=", "s"], {"svg"}),
        (["stat", "--format", "s"], set()),
        (["stat", "-e", "page"], {"page-faults"}),
        (["stat", "-d", ""], set()),
        (["stat", "-a", "--summ"], {"--summary"}),
        (["stat", "--", "unshar"], {"unshare"}),
        (["stat", "--", "ls", "--summ"], set()),
    ],
)
def test_completion_follows_the_context(words, expected):
    assert complete(*words) == expected


@pytest.mark.parametrize("command", ["stat", "why", "nmi", "profile", "report"])
def test_completed_keys_are_accepted(command):
    keys = complete(command, "--by", "")
    assert keys
    for key in keys:
        # Options are checked in order, so reaching the second proves that the key passed.
        result = run(COREBUSY, command, "--by", key, "--fail-if", "nonsense", status=2)
        assert "nonsense" in result.stderr, key

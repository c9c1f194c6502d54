"""The docs, `--help` and the schemas agree with the product."""

import dataclasses
import inspect
import json
import operator
import re
import shlex

import pytest
from command_line import application
from helpers import ROOT, validate

import cirec_cli
from cirec_cli import Experiments, Index
from cirec_cli.signatures import method

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
MANUAL = "\n".join(PAGES.values())


def leaves(group, words=()):
    for name, command in group.commands.items():
        yield from leaves(command, (*words, name)) if hasattr(command, "commands") else [((*words, name), command)]


COMMANDS = dict(leaves(application()))


def flags(command):
    return {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}


def sections(page):
    """The text under each heading of the second level, by that heading. What precedes the first is under ""."""
    first, *rest = re.split(r"^## (.*)\n", PAGES[page], flags=re.MULTILINE)
    return {"": first} | dict(zip(rest[::2], rest[1::2], strict=True))


def code_words(text):
    """The whole words that are written as code: `--label` is not among those of `--labels RULE`, nor of plain prose."""
    spans = re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL)
    return set(re.findall(r"[\w-]+", " ".join(spans)))


def table_rows(text):
    """Each table row as its first cell and the whole row."""
    return [(row.split("|")[1], row) for row in text.splitlines() if row.startswith("| ")]


def row_for(name, text):
    return "\n".join(row for first, row in table_rows(text) if name in code_words(first))


def without_tables(text):
    return "\n".join(line for line in text.splitlines() if not line.startswith("|"))


def manual_of(words):
    """Where a user looks for a command's options: its row and where that leads, and what is said of all commands."""
    name, commands, experiments = words[0], sections("commands.md"), sections("experiments.md")
    row = [row for first, row in table_rows(commands[""]) if re.search(rf"`cirec {name}[ `]", first)]
    assert row, f"commands.md has no row for {name}"
    parts = [*row, without_tables(commands[""]), commands["Output"]]
    for page, anchor in re.findall(r"\]\(([\w-]+\.md)(?:#([\w-]+))?\)", row[0]) if name != "experiment" else ():
        parts.append({key.lower().replace(" ", "-"): text for key, text in sections(page).items()}[anchor])
    if name == "runs":
        assert f"cirec runs {words[1]}" in experiments["Runs"]
        parts.append(experiments["Runs"])
    elif name == "experiment":
        assert row_for(words[1], experiments[""]), f"experiments.md has no row for {words[1]}"
        prose = re.sub(r"```.*?```", "", without_tables(experiments[""]), flags=re.DOTALL)
        prose += "".join(row for first, row in table_rows(experiments[""]) if "`--" in first)
        parts += [row_for(words[1], experiments[""]), prose, experiments["Protocols"]]
        if words[1] == "robustness":  # each distortion has a flag of its name
            distortions = " ".join(first for first, _ in table_rows(experiments["Distortions"]))
            parts += [experiments["Distortions"], *(f"`--{word}`" for word in code_words(distortions))]
    return "\n".join(parts)


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_every_command_and_option_is_documented(words):
    command = COMMANDS[words]
    assert command.help and all(parameter.help for parameter in command.params)
    assert flags(command) - code_words(manual_of(words)) == set()


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_every_commands_help_has_examples_that_parse(cirec, words):
    examples = re.findall(rf"^ +cirec {' '.join(words)}\b([^>\n]*)", cirec(*words, "--help").out, re.MULTILINE)
    assert examples
    for example in examples:
        COMMANDS[words].make_context(words[-1], shlex.split(example))


def test_the_help_lists_every_command_under_a_job(cirec):
    jobs = re.findall(r"^(\w[\w ]+):\n((?:  .*\n)+)", cirec("--help").out, re.MULTILINE)[1:]
    listed = [name for _, lines in jobs for name in re.findall(r"^  (\w+)", lines, re.MULTILINE)]
    assert len(jobs) > 3 and sorted(listed) == sorted({words[0] for words in COMMANDS})


def test_every_command_line_in_the_docs_exists():
    lines = re.findall(r"(?:^|`|/)cirec ([a-z][^`\n]*)", MANUAL, re.MULTILINE)
    assert len(lines) > 40
    for line in lines:
        typed = re.match(r"[a-z]+(?: [a-z]+\b)?", line)[0].split()
        matching = [command for words, command in COMMANDS.items() if all(map(operator.eq, words, typed))]
        assert matching and set(re.findall(r"--[a-z0-]+", line)) <= set().union(*map(flags, matching)), line


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for name, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            page = ((ROOT if name == "README.md" else ROOT / "docs") / (target or name)).read_text("latin-1")
            headings = [
                re.sub(r"[^\w -]", "", line).strip().lower().replace(" ", "-")
                for line in re.findall(r"^#+ .*", page, re.MULTILINE)
            ]
            assert not anchor or anchor in headings, (name, target, anchor)
        assert name == "README.md" or f"(docs/{name})" in PAGES["README.md"]


@pytest.mark.parametrize("kind", [Index, Experiments], ids=lambda kind: kind.__name__)
def test_every_call_and_argument_of_the_api_is_documented(kind):
    public = {name: member for name, member in inspect.getmembers(kind) if not name.startswith("_")}
    assert [name for name, member in public.items() if not member.__doc__] == []
    section, missing = sections("api.md")[kind.__name__], []
    for name, member in public.items():
        rows = row_for("create" if name in ("close", "path") else name, section)
        # Only the names of keyword-only arguments are a promise.
        parameters = inspect.signature(member).parameters.values() if callable(member) else ()
        keywords = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
        missing += [(name, word) for word in [name, *keywords] if word not in code_words(rows)]
    assert missing == []


def test_every_public_name_exists_and_is_documented():
    names = {name for name in cirec_cli.__all__ if getattr(cirec_cli, name) and not name.startswith("_")}
    functions = {name for name in names if inspect.isfunction(getattr(cirec_cli, name))}
    assert names - code_words(PAGES["api.md"]) == set()
    assert {name for name in functions if not row_for(name, sections("api.md")["Without an index"])} == set()


def test_the_benchmark_times_every_command_and_call():
    timed = "".join(path.read_text() for path in (ROOT / "benchmarks").glob("timing_*.py"))
    calls = [name for kind in (Index, Experiments) for name in dir(kind) if not name.startswith("_")]
    assert [words for words in COMMANDS if f'"{words[-1]}"' not in timed] == []
    assert [name for name in calls if not re.search(rf"\.{name}\b", timed)] == []


def test_the_apis_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", PAGES["api.md"], re.DOTALL)[1], {})
    assert capsys.readouterr().out.splitlines()[3] == "temple"


def test_method_keys_match_the_schema_and_the_docs():
    schema = json.loads((ROOT / "schemas/cirec_schemas/method.schema.json").read_text())
    top = schema["properties"]
    whole, channels, tables = sections("methods.md")["Method files"].split("\n### ")
    # In the last table, a row that starts with an empty cell belongs with the row above it.
    table = {re.match(r"\| `(\w+)`", rows)[1]: rows for rows in re.split(r"\n(?=\| `)", tables)[1:]}
    parts = {
        method.Method: (schema, whole),
        method.Channel: (schema["$defs"]["channel"], channels),
        method.Preparation: (top["prepare"], table["prepare"]),
        method.Projection: (top["projection"], table["projection"]),
        method.Edit: (top["projection"]["properties"]["edits"]["items"], table["projection"]),
        method.Reranking: (top["rerank"], table["rerank"]),
    }
    for settings, (part, text) in parts.items():
        keys = {field.name for field in dataclasses.fields(settings)}
        assert keys == part["properties"].keys()
        assert keys - code_words("\n".join(row for _, row in table_rows(text))) == set()


@pytest.mark.parametrize("entry", cirec_cli.plugins(), ids=lambda entry: entry.name)
def test_every_plugin_and_parameter_is_documented(entry):
    if entry.name == "dinov2":
        text = PAGES["deep.md"]
    elif entry.name in ("mobilenet", "siglip", "onnx"):
        text = row_for(entry.name, sections("networks.md")["Descriptors"])
    elif entry.kind == "distortion":
        text = row_for(entry.name, sections("experiments.md")["Distortions"])
    else:
        text = row_for(entry.name, sections("plugins.md")[f"Built-in {entry.kind}s"])
    assert {entry.name, *entry.parameters} - code_words(text) == set()


@pytest.mark.parametrize("words", [["info"], ["plugins"], ["methods"], ["describe", "photos/red/0.jpg"]], ids=" ".join)
def test_output_matches_the_schema(cirec, index, words):
    document = cirec.json(*words)
    validate(document, "output", words[0])
    assert cirec(*words, "--format", "csv").out.splitlines()[0].split(",") == list(document["rows"][0])

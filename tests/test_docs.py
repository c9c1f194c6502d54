"""The docs, `--help` and the schemas agree with the product."""

import dataclasses
import inspect
import json
import re
import subprocess
import sys

import pytest
import typer
from helpers import ROOT, validate

import cirec_cli
from cirec_cli import Index
from cirec_cli.commands.main import build
from cirec_cli.signatures import method

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
MANUAL = "\n".join(PAGES.values())


def leaves(group, words=()):
    for name, command in group.commands.items():
        yield from leaves(command, (*words, name)) if hasattr(command, "commands") else [((*words, name), command)]


COMMANDS = dict(leaves(typer.main.get_command(build())))


def flags(command):
    return {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_every_command_and_option_is_documented(words):
    command = COMMANDS[words]
    assert command.help and all(parameter.help for parameter in command.params)
    assert f"cirec {words[0]}" in PAGES["commands.md"] and (len(words) == 1 or words[1] in PAGES["experiments.md"])
    for flag in flags(command):
        assert flag in MANUAL or f"`{flag[2:]}`" in PAGES["experiments.md"], flag


def test_every_command_line_in_the_docs_exists():
    lines = re.findall(r"(?:^|`|/)cirec ([a-z][^`\n]*)", MANUAL, re.MULTILINE)
    assert len(lines) > 40
    for line in lines:
        matching = [command for words, command in COMMANDS.items() if line.split()[0] == words[0]]
        assert matching and set(re.findall(r"--[a-z0-]+", line)) <= set().union(*map(flags, matching)), line


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for name, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            page = ((ROOT if name == "README.md" else ROOT / "docs") / (target or name)).read_text()
            headings = [
                re.sub(r"[^\w -]", "", line).strip().lower().replace(" ", "-")
                for line in re.findall(r"^#+ .*", page, re.MULTILINE)
            ]
            assert not anchor or anchor in headings, (name, target, anchor)
        assert name == "README.md" or f"(docs/{name})" in PAGES["README.md"]


def test_the_api_is_documented_and_its_example_runs():
    public = {name: member for name, member in inspect.getmembers(Index) if not name.startswith("_")}
    assert [name for name, member in public.items() if not member.__doc__] == []
    assert [name for name in [*public, *cirec_cli.__all__[:-1]] if name not in PAGES["api.md"] and name[0] != "_"] == []
    assert all(getattr(cirec_cli, name) for name in cirec_cli.__all__)
    example = re.search(r"```python\n(.*?)```", PAGES["api.md"], re.DOTALL)[1]
    assert subprocess.check_output([sys.executable, "-c", example], text=True).splitlines()[3] == "temple"


def test_method_keys_match_the_schema_and_the_docs():
    schema = json.loads((ROOT / "schemas/cirec_schemas/method.schema.json").read_text())
    top = schema["properties"]
    parts = {
        method.Method: schema,
        method.Channel: schema["$defs"]["channel"],
        method.Preparation: top["prepare"],
        method.Projection: top["projection"],
        method.Edit: top["projection"]["properties"]["edits"]["items"],
        method.Reranking: top["rerank"],
    }
    for settings, part in parts.items():
        keys = {field.name for field in dataclasses.fields(settings)}
        assert keys == part["properties"].keys()
        assert [key for key in keys if f"`{key}`" not in PAGES["methods.md"]] == []


def test_every_plugin_and_parameter_is_documented():
    for entry in cirec_cli.plugins():
        assert [word for word in [entry.name, *entry.parameters] if f"`{word}`" not in MANUAL] == []


@pytest.mark.parametrize("words", [["info"], ["plugins"], ["methods"], ["describe", "photos/red/0.jpg"]], ids=" ".join)
def test_output_matches_the_schema(cirec, index, words):
    document = cirec.json(*words)
    validate(document, "output", words[0])
    assert cirec(*words, "--format", "csv").out.splitlines()[0].split(",") == list(document["rows"][0])

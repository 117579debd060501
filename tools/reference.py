"""List what the reference lacks, and print the examples of any names given.

tools/prerender.py takes its pages from here.

A name is public if it is in `__all__` of a module whose path has no leading underscore. Its entry needs a
docstring, a comment or a line of `Args:` for each parameter, and an example: a visible notebook cell that uses the
name, or that calls a function which returns it, and that tools/examples.py can make into a script. A method gets an
example too, if such a cell calls it.
"""

import ast
import functools
import importlib
import inspect
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import yaml
from fastcore.docments import docments

from tools.cells import ROOT, defined_names, directives, heading, is_exported, notebooks
from tools.examples import examples
from tools.installs import libraries, named_extras

EXAMPLE_LINES = 20  # a longer script is shown only if the name has no shorter one
LONGEST = 40  # lines; a longer script is no example
OUTPUT_LINES = 20
ARGUMENTS = re.compile(r"\n\n(\S.*):((?:\n {4}\w+: .*(?:\n {8}.*)*)+)")  # a section of a docstring, such as `Args:`


def public_modules():
    paths = (path.relative_to(ROOT).with_suffix("") for path in (ROOT / "tlfcc").rglob("*.py"))
    dotted = (".".join(path.parts).removesuffix(".__init__") for path in paths)
    return sorted(name for name in dotted if "._" not in name)


@dataclass
class Parameter:
    name: str
    annotation: str
    default: str
    comment: str


class Source:
    """The definition of a function or class as it was written, comments included."""

    def __init__(self, thing):
        text = textwrap.dedent(inspect.getsource(thing))
        self.node, self.lines = ast.parse(text).body[0], text.splitlines()
        self.comments = {} if inspect.isclass(thing) else docments(thing, args_kwargs=True)

    def describe(self, name, node, default):
        """A parameter with the comment that nbdev finds for it, or a field with the one that ends its last line."""
        comment = self.comments.get(name.lstrip("*")) or self.lines[node.end_lineno - 1].partition("  # ")[2]
        annotation = ast.unparse(node.annotation).strip("'") if node.annotation else ""
        return Parameter(name, annotation, ast.unparse(default) if default else "", " ".join(comment.split()))

    def parameters(self):
        """A function's parameters, with a bare `*` before the keyword-only ones; or a class's annotated fields."""
        if isinstance(self.node, ast.ClassDef):
            fields = [node for node in self.node.body if isinstance(node, ast.AnnAssign)]
            return [self.describe(f.target.id, f, f.value) for f in fields if not f.target.id.startswith("_")]
        args = self.node.args
        positional = args.posonlyargs + args.args
        defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
        found = [self.describe(a.arg, a, d) for a, d in zip(positional, defaults) if a.arg not in ("self", "cls")]
        if args.vararg:
            found.append(self.describe("*" + args.vararg.arg, args.vararg, None))
        elif args.kwonlyargs:
            found.append(Parameter("*", "", "", ""))
        found += [self.describe(a.arg, a, d) for a, d in zip(args.kwonlyargs, args.kw_defaults)]
        if args.kwarg:
            found.append(self.describe("**" + args.kwarg.arg, args.kwarg, None))
        return found


def is_ours(thing):
    """Whether this function or class is written out in the package, not inherited or made by a decorator."""
    if inspect.isclass(thing):
        return thing.__module__.startswith("tlfcc")
    function = inspect.unwrap(thing) if callable(thing) else None
    return inspect.isfunction(function) and Path(function.__code__.co_filename).is_relative_to(ROOT / "tlfcc")


def fields(thing):
    """The annotated fields of a class, inherited ones first."""
    found = {p.name: p for base in reversed(thing.__mro__) if is_ours(base) for p in Source(base).parameters()}
    return [p for p in found.values() if not p.annotation.startswith("ClassVar")]


def parameters(thing):
    if not inspect.isclass(thing):
        return Source(thing).parameters() if is_ours(thing) else []
    if is_ours(thing.__init__):
        return Source(thing.__init__).parameters()
    return fields(thing) if hasattr(thing, "__dataclass_fields__") or hasattr(thing, "_fields") else []


def signature(name, thing):
    parts = [f"{p.name}={p.default}" if p.default else p.name for p in parameters(thing)]
    returns = Source(thing).node.returns if is_ours(thing) and not inspect.isclass(thing) else None
    end = ")" + (" -> " + ast.unparse(returns).strip("'") if returns else "")
    line = f"{name}({', '.join(parts)}{end}"
    return line if len(line) <= 80 else "\n".join([f"{name}(", *(f"    {part}," for part in parts), end])


def members(thing):
    """The public methods and properties that the package gives a class, in the order of their definition."""
    found = {}
    for base in filter(is_ours, thing.__mro__):
        for name, member in vars(base).items():
            member = getattr(member, "__func__", member)
            if not name.startswith("_") and (is_ours(member) or is_property(member)):
                found.setdefault(name, member)
    return found


def is_property(member):
    return isinstance(member, property | functools.cached_property)


def table(header, rows):
    lines = [header, ["---", "---"], *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines) + "\n\n: {.parameters}" if rows else ""


class Reference:
    """The public names, their pages, and the `problems` met in writing those."""

    def __init__(self):
        self.notebooks = notebooks()
        self.problems = []
        self.entries = {}  # full name -> object
        self.methods = {}  # method -> the full name under which it was first described
        self.homes = {}  # (module, name) -> the notebook that defines it
        self.examples = {}  # extras -> what can run with those
        self.shown = {}  # full name -> its extras and the example on its page
        for path, notebook in self.notebooks.items():
            module = next((name for cell in notebook.cells if (name := directives(cell).get("default_exp"))), None)
            for cell in filter(is_exported, notebook.cells):
                self.homes.update({(f"tlfcc.{module}", name): path for name in defined_names(cell)})
        for name in public_modules():
            module = importlib.import_module(name)
            if not hasattr(module, "__all__"):
                self.problems.append(f"{name}: no __all__")
            names = {f"{name}.{short}": getattr(module, short) for short in getattr(module, "__all__", [])}
            self.entries |= {k: thing for k, thing in names.items() if not inspect.ismodule(thing) and "._" not in k}

    def pages(self):
        """Quarto Markdown, by path."""
        return {f"reference/{name}.qmd": self.module_page(name) for name in public_modules()}

    def link(self, full_name):
        return f"/reference/{full_name.rpartition('.')[0]}.qmd#{full_name}"

    def home(self, full_name):
        """The notebook that defines a public name."""
        module, _, name = full_name.rpartition(".")
        exact = self.homes.get((getattr(self.entries[full_name], "__module__", module), name))
        return exact or next((p for (m, n), p in self.homes.items() if n == name and m.startswith(module)), None)

    def module_page(self, name):
        entries = [self.entry(full, thing) for full, thing in self.entries.items() if full.rpartition(".")[0] == name]
        return page(name, (inspect.getdoc(sys.modules[name]) or "").split("\n\n")[0], entries)

    def entry(self, full_name, thing):
        name = full_name.rpartition(".")[2]
        parts = [f"## {name} {{#{full_name} .entry}}"]
        if not callable(thing):
            value = repr(thing) if len(repr(thing)) < 200 else f"{type(thing).__name__}(...)"
            return "\n\n".join([*parts, f"```python\n{name} = {value}\n```", self.example_text(full_name)])
        parts += self.describe(full_name, name, thing)
        example = self.example_text(full_name)
        attributes, methods = self.class_members(full_name, thing) if inspect.isclass(thing) else ("", [])
        return "\n\n".join([*parts, attributes, example, *methods])

    def describe(self, full_name, label, thing):
        """The signature, the docstring and the table of parameters."""
        text, explained = self.docstring(full_name, thing), {}
        for title, lines in ARGUMENTS.findall(text):
            for name, meaning in re.findall(r"\n {4}(\w+): (.*(?:\n {8}.*)*)", lines):
                explained[name] = "Parameter" if title == "Args" else title, " ".join(meaning.split())
        tables = {}
        for parameter in parameters(thing):
            if parameter.name == "*":
                continue
            title, meaning = explained.get(parameter.name.lstrip("*"), ("Parameter", parameter.comment))
            if not meaning:
                self.problems.append(f"{full_name}: no comment on the parameter `{parameter.name}`")
            kind = "" if parameter.annotation in ("", "Any") else f" [`{parameter.annotation}`]{{.type}}"
            tables.setdefault(title, []).append([f"`{parameter.name}`{kind}", meaning])
        code = f"```{{.python .signature}}\n{signature(label, thing)}\n```"
        return [code, ARGUMENTS.sub("", text), *(table([title, "Meaning"], rows) for title, rows in tables.items())]

    def docstring(self, full_name, thing):
        if inspect.isclass(thing) and is_ours(thing):  # not the one that a dataclass makes up, nor the parent's
            text = ast.get_docstring(Source(thing).node)
        else:
            text = inspect.getdoc(thing)
        if not text:
            self.problems.append(f"{full_name}: no docstring")
        return text or ""

    def class_members(self, full_name, thing):
        """The table of a class's attributes, and an entry for each method that no earlier class shares."""
        taken = {parameter.name for parameter in parameters(thing)}
        attributes = [[f"`{p.name}`", p.comment] for p in fields(thing) if p.name not in taken and p.comment]
        methods, shared = [], []
        for name, member in members(thing).items():
            anchor = f"{full_name}.{name}"
            if is_property(member):
                attributes.append([f"`{name}`", " ".join(self.docstring(anchor, member).split())])
            elif (first := self.methods.setdefault(member, anchor)) != anchor:
                shared.append(f"[`{name}`]({self.link(first.rpartition('.')[0])}.{name})")
            else:
                label = f"{thing.__name__}.{name}"
                # Search has one entry for each second-level heading.
                methods += [f"## {label} {{#{anchor} .entry .method}}", *self.describe(anchor, label, member)]
                methods.append(self.example_text(full_name, name))
        if shared:
            methods.insert(0, f"Shared methods: {', '.join(shared)}.")
        return table(["Attribute", "Meaning"], attributes), methods

    def extras(self, full_name):
        """The extras that a name's page names."""
        return named_extras(inspect.getdoc(sys.modules[full_name.rpartition(".")[0]]) or "")

    def public(self, path, name):
        """The public module of a name that the notebook `path` defines, or, with no path, of any such name."""
        found = [full for full in self.entries if full.endswith(f".{name}") and path in (None, self.home(full))]
        return found[0].rpartition(".")[0] if found else None

    def runnable(self, extras):
        """Every notebook's examples, as they run with these extras."""
        if extras not in self.examples:
            allowed = libraries(extras)
            cut = (examples(path, notebook, self.public, allowed) for path, notebook in self.notebooks.items())
            absent = tuple(f"tlfcc.{extra}" for extra in ("train", "dask") if extra not in extras)
            short = (e for some in cut for e in some if e.script.count("\n") < LONGEST)
            self.examples[extras] = [e for e in short if not any(module in e.script for module in absent)]
        return self.examples[extras]

    def example(self, full_name, method=None):
        """The first short script that uses the name or that method of it, from its own notebook if that has one."""
        module, _, name = full_name.rpartition(".")
        home, makers, found = self.home(full_name), self.makers(name), self.runnable(self.extras(full_name))
        if method:  # called on a new instance, or on a variable that was given one
            new = rf"\b(?:{'|'.join([name, *makers])})[(.]"
            called = rf"{new}(?:.*\.)?{method}\(|\b(\w+) = [\w.]*{new}[\s\S]*\b\1\.{method}\("
            found = [e for e in found if method in e.words and re.search(called, e.script)]
        else:
            imported = rf"from {module} import .*\b{name}\b|\b{module.rpartition('.')[2]}\.{name}\b"  # not a namesake
            found = [
                e
                for e in found
                if (e.path == home and e.words & makers) or (name in e.words and re.search(imported, e.script))
            ]
        lines = {e.script: max(e.script.count("\n") + 1, EXAMPLE_LINES) for e in found}
        return min(found, key=lambda e: (e.needs_data, lines[e.script], e.path != home, not e.output), default=None)

    def example_text(self, full_name, method=None):
        example, extras = self.example(full_name, method), self.extras(full_name)
        if example is None:
            if not method:
                advice = f"a visible cell in {self.home(full_name) or 'any notebook'} that needs only public names"
                self.problems.append(f"{full_name}: no example of up to {LONGEST} lines (use it in {advice})")
            return ""
        above = [name for name, (_, other) in self.shown.items() if other == example and name.startswith(full_name)]
        if method and above:
            return f"The example of [`{above[0].rpartition('.')[2]}`](#{above[0]}) uses it."
        self.shown[f"{full_name}.{method}" if method else full_name] = extras, example
        source = f"[{heading(self.notebooks[example.path])[0]}](/{example.path})"
        text = f"**Example**, from {source}:\n\n````python\n{example.script}\n````"
        if lines := example.output.splitlines():
            shown = lines if len(lines) <= OUTPUT_LINES else [*lines[:OUTPUT_LINES], "..."]
            text += "\n\n````{.text .printed}\n" + "\n".join(shown) + "\n````"
        return text

    def makers(self, name):
        """The public functions and methods that return the class `name`: users get a result by calling those."""
        functions = {full_name.rpartition(".")[2]: thing for full_name, thing in self.entries.items()}
        for thing in filter(inspect.isclass, self.entries.values()):
            if thing.__name__ != name:
                functions.update(members(thing))
        returned = {short: getattr(thing, "__annotations__", {}).get("return") for short, thing in functions.items()}
        return {short for short, kind in returned.items() if getattr(kind, "__name__", kind) == name}


def page(title, description, parts):
    front = yaml.safe_dump({"title": title, "description": description}, allow_unicode=True)
    return f"---\n{front}---\n\n" + "\n\n".join(parts) + "\n"


def command_page():
    """The command line's own help, for the program and each of its commands."""

    def usage(*words):
        command = [sys.executable, "-m", "tlfcc", *words, "--help"]
        return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True).stdout

    overview = usage()
    parts = [f"````text\n{overview}````"]
    for name in re.findall(r"^    ([a-z][\w-]*)(?:  |$)", overview, re.MULTILINE):
        parts.append(f"## tlfcc {name} {{#{name} .entry}}\n\n````text\n{usage(name)}````")
    return page("Command line", "Every command and option, as `--help` prints them.", parts)


if __name__ == "__main__":
    reference = Reference()
    reference.pages()
    for name, (_, example) in reference.shown.items():
        if any(part in name for part in sys.argv[1:]):
            print(f"# {name}, from nbs/{example.path}\n{example.script}\n")
    print(*reference.problems, f"{len(reference.entries)} names, {len(reference.problems)} problems", sep="\n")
    sys.exit(bool(reference.problems))

"""Names that a node reads, and that nothing would give a value."""

import re
from collections.abc import Iterator

from batchdeck.jobfiles.checks.shell_tree import without_comments
from batchdeck.model.definitions import Node
from batchdeck.model.expressions import DATE_ALIASES
from batchdeck.model.item_lists import names_in_list
from batchdeck.model.outputs import variable_prefix
from batchdeck.model.placeholders import names_in
from batchdeck.model.references import Reference, line_at, outputs_read_by_shell, outputs_read_by_template
from batchdeck.model.settings import INHERITED_VARIABLES
from batchdeck.model.shells import parse_shell
from batchdeck.nodes.base.handler import OutputRead
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.contents import shell_scripts, templates
from batchdeck.nodes.registry import handler_of
from batchdeck.parsing.problems import Problem, suggestion_or
from batchdeck.waits.registry import FILE, kind_with

_WAYS_TO_DEFINE = (
    # At the start of a command, or as an option's value, as in `hive --hivevar bizdate=1`; never from itself.
    r"(?<![\w$/{{-]){name}\+?=(?![\"']?\$\{{?{name}\b(?!:?-))",
    # For jq, sed, Perl, PHP and JavaScript, which have a $ of their own.
    r"(?:--arg|--argjson|\bconst|\blet|\bvar)\s+{name}\b",
    r"\bs[/|#,]\$\{{?{name}\}}?[/|#,]",
    r"\bmy\s*\([^)]*\${name}\b",
    r"[;']\s*(?:my\s+)?\${name}\s*=[^=]",
    r"\$\{{{name}:?=",
    r"\(\(\s*{name}\s*=",
    r"\b(?:for|select|printf -v)\s+{name}\b",
    r"\b(?:read|mapfile|readarray|getopts|local|declare|typeset)\b[^\n;|&<]*\s{name}\b",
)
_LOADS_OTHER_CODE = re.compile(
    r"(?:^|[;&|(]|\b(?:then|else|do))\s*(?:(?:source|\.|eval)\s|export \$\()", re.MULTILINE
)
_DOLLAR_NAME = re.compile(r"(?<!\$)\$\{?([A-Za-z_]\w*)")


def script_defines(subject: Subject, node: Node, script: str, name: str) -> bool:
    """Say whether the job or its shell script gives the variable a value."""
    if name in subject.variables_of(node):
        return True
    if any(re.search(way.format(name=name), script) for way in _WAYS_TO_DEFINE):
        return True
    # Another file may define it. If it does not, only -u would say so, and only without a fallback.
    could_be_silent = re.search(rf"\$\{{{name}:?[-+]|\$\[\s*{name}\b", script)
    if could_be_silent or not parse_shell(node.shell).refuses_unset_variables:
        return False
    return _LOADS_OTHER_CODE.search(script) is not None


def list_errors(subject: Subject) -> Iterator[Problem]:
    for node in subject.job.nodes:
        for name in sorted(names_in_list(node.for_each)):
            if name not in subject.params and not name.startswith(variable_prefix()):
                advice = suggestion_or("add it to `params`.", name, subject.params)
                message = f"for_each: {name} is neither a parameter nor an output{advice}"
                yield subject.problem(node, ["for_each"], message, 0)


def output_errors(subject: Subject) -> Iterator[Problem]:
    upstream = set(subject.job.upstream_jobs)
    if not upstream <= subject.surroundings.jobs.keys():
        return  # their nodes are unknown until their own files are mended
    for node in subject.job.nodes:
        for read in _outputs_read(subject, node):
            reference = read.reference
            is_an_option = reference.has_fallback and reference.name.count("_") < 2  # ${OUT_DIR:-out}
            if read.is_assigned or reference.name in subject.variables_of(node) or is_an_option:
                continue
            if cause := _why_it_has_no_source(subject, node, reference.name):
                yield subject.problem(node, read.keys, f"{reference.name} {cause}", read.line)


def name_warnings(subject: Subject) -> Iterator[Problem]:
    yield from _unexpanded_variables(subject)
    yield from _unfilled_settings(subject)
    for node in subject.job.nodes:
        for template in templates(node):
            for message in _unfilled_names(subject, node, template):
                yield subject.problem(node, [handler_of(node.type).key], f"warning: {message}", 0)


def _outputs_read(subject: Subject, node: Node) -> Iterator[OutputRead]:
    handler = handler_of(node.type)
    for key, script in shell_scripts(node).items():
        if "OUT_" not in script:
            continue
        code = without_comments(script)
        for reference in outputs_read_by_shell(code):
            is_assigned = script_defines(subject, node, code, reference.name)
            yield OutputRead(reference, [key], line_at(code, reference.offset), is_assigned)
    for template in templates(node):
        for reference in outputs_read_by_template(template):
            yield OutputRead(reference, [handler.key], 0)
    yield from handler.outputs_read(node.config)
    for name in names_in_list(node.for_each):
        if name.startswith(variable_prefix()):
            yield OutputRead(Reference(name, 0, has_fallback=False), ["for_each"], 0)


def _why_it_has_no_source(subject: Subject, node: Node, name: str) -> str | None:
    job = subject.job
    if name.startswith(tuple(map(variable_prefix, node.after))):
        return None  # the usual case, which spares a long chain the walk to its start
    prefixes = [variable_prefix(ancestor) for ancestor in job.graph.ancestors(node.name)]
    for upstream in (subject.surroundings.jobs[other] for other in job.upstream_jobs):
        prefixes += [variable_prefix(upstream.name, other) for other in sorted(job.nodes_read_of(upstream))]
    if name.startswith(tuple(prefixes)):
        return None
    for dependency in job.depends_on:
        for other in subject.surroundings.jobs[dependency.job].nodes:
            if name.startswith(variable_prefix(dependency.job, other.name)):
                return (
                    f"comes from node {other.name} of {dependency.job}, which this job does not wait for; "
                    f"add {{job: {dependency.job}, node: {other.name}}} to `depends_on`."
                )
    for other in job.nodes:
        if name.startswith(variable_prefix(other.name)) and other is not node:
            return f"comes from node {other.name}, which {node.name} does not follow; add it to `after`."
    key = name.rpartition("_")[2]
    candidates = [prefix + key for prefix in prefixes]
    advice = suggestion_or("write OUT_<node>_<key>, or OUT_<job>_<node>_<key>.", name, candidates)
    keys = "`depends_on` or `trigger`" if job.sources else "`depends_on`"
    return f"is the output of no node before this one, and of no job in {keys}{advice}"


def _unexpanded_variables(subject: Subject) -> Iterator[Problem]:
    for name, value, location, node in subject.env_entries():
        variables = subject.variables_of(node) if node else subject.variables
        for other in _DOLLAR_NAME.findall(value):
            if other in variables or other in INHERITED_VARIABLES or other.startswith("BATCHDECK_"):
                message = (
                    f"warning: {name} gets the text ${other} as written, not its value; "
                    f'write the value out, or begin the command with export {name}="{value}".'
                )
                yield subject.document.problem(location, message)


def _unfilled_settings(subject: Subject) -> Iterator[Problem]:
    job = subject.job
    texts: dict[tuple[str | int, ...], str] = {("params", name): value for name, value in job.params.items()}
    texts["workdir",] = job.workdir
    for position, wait in enumerate(job.wait_for):
        if kind_with(wait.config) is FILE:
            texts["wait_for", position, FILE.key] = wait.config[FILE.key]
    for keys, text in texts.items():
        for found in re.finditer(r"(?<!\$)\$(?:\(|(\w+))", text):
            name = found[1]  # none for a $(command)
            is_variable = name in INHERITED_VARIABLES or name in subject.variables
            if not name or (is_variable and name not in DATE_ALIASES):
                message = f"warning: no shell reads this, so {found[0]} stays as written."
                yield subject.document.problem(keys, message)


def _unfilled_names(subject: Subject, node: Node, template: str) -> Iterator[str]:
    fillable = set(subject.params_of(node))
    if handler_of(node.type).fills_in_secrets:
        fillable |= set(subject.job.secrets_given_to(node))
    for name in sorted(names_in(template) - fillable):
        if name.startswith("OUT_"):
            continue
        advice = "add it to `params`"
        if name.startswith("BATCHDECK_"):  # `params` refuses such a name
            advice = "read it from the environment in a script, or write its value out"
        yield f"${{{name}}} is not a parameter of this job, so the node will fail; {advice}."
    for name in re.findall(r"(?<![\w$])\$(\w+)(?![\w$])", template):
        if name in fillable:
            yield f"${name} is passed on as that text; write ${{{name}}} for the parameter's value."

"""Telling whether two errors are the same one."""

import hashlib
import re
from collections.abc import Iterable

from batchdeck.model.log_lines import shortened

_LONGEST_SIGNED = 600  # the patterns for servers take the square of a word's length
_PLACE = re.compile(r"^(?:psql:)?[^\s:]+(?::\d+){1,2}: (?=(?i:error|fatal))|^\S+: (?:line )?\d+: ")
_FILE_TYPES = (
    "sh|py|sql|js|csv|tsv|json|jsonl|txt|log|lock|pid|tmp|yaml|yml|xml|gz|tgz|zip|parquet|dat|done|o"
)
# The name of a host or a table. Its digits count, as db1 is not db2.
_NAME = re.compile(
    r"""
      (?: \b(?i:host(?:name)?|server|table|relation|column|database|schema|bucket|connect(?:ion)?\ to|reach)
          (?:\ at|\ name|\ with\ name)? [\ :=]+ ["'`]? | ://
      ) (?P<introduced>[A-Za-z][\w.-]*)
    | (?<![\w./-]) (?P<dotted>[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+) (?![\w-]|\.\w)
    | (?<![\w./-]) (?P<with_port>[A-Za-z][\w-]*) (?=:\d{2,5}\b(?!:\d))
    """,
    re.VERBOSE,
)
_FILE_NAME = re.compile(rf"\.(?:{_FILE_TYPES})$")
_GENERATED = r"""
      (?<![A-Za-z])tmp[._]?\w{6,}  # the name of a temporary file
    | [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}
    | (?<=-)[b-df-hj-np-tv-xz0-9]{5,10}\b  # the end of a pod's name, which has no vowels
    | (?<![^\W_])(?=[a-f]*\d)[0-9a-f]{6,}(?![^\W_])  # a hash
"""
_YEAR_ALONE = r"(?:19|20)\d\d(?![_-]?\d)"  # sales_2024 is a table of its own, not a day's partition
_GENERATED_IN_A_NAME = re.compile(rf"{_GENERATED} | (?!{_YEAR_ALONE})\d{{4,}}(?:[_-]\d\d)*", re.VERBOSE)
_CHANGES_BY_ITSELF = re.compile(
    rf"""
    {_GENERATED}
    | \b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b
    | (?<=/tmp/)(?=[\w.-]*[a-z])(?=[\w.-](?:[a-z\d_.-]*[A-Z]){{2}})[\w-]+(?:\.\w{{5,}})?  # at random
    | \b(?:\d+[dhm])+[\d.]+(?:m?s|[hm])\b  # 1m2s
    | \b[0-9a-f]{{6,}}\b  # a hash that happens to have no digit
    | (?<![^\W_])(?=[^\W_]*\d)[^\W_]{{6,}}  # an id
    | (?<![^\W_])(?=(?:[a-z]*[A-Z]){{4}})(?=[A-Z]*[a-z])[A-Za-z]{{8,14}}(?<!Error)(?![^\W_])  # one of letters
    | \b(?=[a-f]*\d)[0-9a-f]{{4,5}}\b
    | -?\d+(?:\ ?(?:[mµn]?s|[mh]|[kKMGT]i?B|bytes?|sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|st|nd|rd|th)\b)?
    """,
    re.VERBOSE,
)
_SEVERAL = re.compile(r"#(?:[-+.,:/TZ_ ]*#)+Z?")  # a date, a time, an address or a list
_PLURAL = re.compile(r"(# [a-z]+)s\b")
_ERROR_CODE = re.compile(
    r"""
      \b(?i:error|errno|code|status|sqlstate|signal|http(?:/[\d.]+)?)
      [\s:=\#"'(\[]{1,4} (-?\d[\dA-Z]{0,4}) \b (?![-:/.,]\d|\ [a-z]+s\b)  # but not a date, a time or a count
    | \b(?:returned|response|answered|got)[\s:]+([45]\d\d)\b(?!\ [a-z]+s\b)
    | (?<![\d.,:])([45]\d\d)\ [A-Z][a-z]  # 503 Service Unavailable
    | \b([A-Z]{3}-\d{5}|[A-Z]{1,3}\d{4,5}(?=[:\]]))  # ORA-00942, E0425
    | ^\w+:\ \((\d+)\)  # curl: (22)
    | Error:\ \((\d+),  # OperationalError: (1146, ...
    """,
    re.VERBOSE,
)
_IP_ADDRESS = r"(?:\d{1,3}\.){3}\d{1,3}|\[[\da-f]*:[\da-f]*:[\da-f:]*\]"
_SERVER_ADDRESS = re.compile(
    rf"""
    (?P<no_server>  # a client, or an address beside the name that it stands for
        \b(?:(?:login|connection|request)\ from|client|version):?[ ]
      | (?:[a-z]\w*"\ \( | \.[a-z]+\ ?[(\[/|])
    )?
    (?<![\w.]) (?P<address>{_IP_ADDRESS}|localhost) (?!\w|\.\w)
    (?: (?: : | ['")]*,?\ (?:port[\ =])? ) (?P<port>\d{{2,5}})\b )?
    (?P<is_source>->)?
    """,
    re.VERBOSE,
)
_NAMED_URL = re.compile(r"://(?:[^/@\s]*@)?(?!localhost)[A-Za-z][\w.-]*(?![^/\s]*@)")
# Two jobs that say only this may well have different causes.
_SAYS_TOO_LITTLE = re.compile(
    r"""
      [\w.]*(?:Error|Exception):?
    | [\w.]*(?:Error|Exception|error|timeout):\ (?:\[Errno\ -?\d+\]\ )?
      (?i: connection\ (?:refused|reset\ by\ peer|timed\ out) | timed\ out | name\ or\ service\ not\ known )
    | (?:[\w.]*(?:Error|Exception):\ )?
      (?i: (?:request|query|call|check|assertion|validation|operation|command|connection)\ failed\.? )
    """,
    re.VERBOSE,
)
_IN_BRACES = re.compile(r"\{[^{}]*\}")
# A job may be named so, but in an error these are mostly words.
_ORDINARY = re.compile(
    "load|sync|copy|read|write|fetch|push|pull|upload|download|export|import|build|check|connect|send|run"
    "|job|test|data|file|token|server|error|a"
)


def signature_of(error: str, job: str) -> str:
    """Return a text that is equal for errors that differ only in times, ids, numbers and their own job."""
    error = shortened(error, _LONGEST_SIGNED)
    parts = [essence_of(error, job), *_servers_without_a_name(error)]
    if _SAYS_TOO_LITTLE.fullmatch(error):
        parts.append(job)
    return _digest(parts)


def signature_of_all(signatures: Iterable[str]) -> str:
    """Return the signature of several different errors that occurred together."""
    return _digest(sorted(signatures))


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256(ascii(" ".join(parts)).encode()).hexdigest()[:12]


def _servers_without_a_name(error: str) -> list[str]:
    """Return their addresses and ports. These are numbers, but nothing else tells such servers apart."""
    if _NAMED_URL.search(error):
        return []
    servers = set()
    for found in _SERVER_ADDRESS.finditer(error):
        if not found["no_server"] and not found["is_source"]:
            servers.add(f"{found['address']}:{found['port']}")
    return sorted(servers)


def essence_of(error: str, *job_names: str) -> str:
    """Return the error's words without what changes by itself or names its job, and then its codes."""
    error = _PLACE.sub("", error)
    codes = ["".join(groups) for groups in _ERROR_CODE.findall(error)]
    parts = []
    position = 0
    for found in _NAME.finditer(error):
        start, end = found.span(found.lastgroup or 0)
        name = error[start:end]
        if not _FILE_NAME.search(name):
            parts += [_steady(error[position:start], job_names), _GENERATED_IN_A_NAME.sub("#", name)]
            position = end
    parts.append(_steady(error[position:], job_names))
    text = _PLURAL.sub(r"\1", _SEVERAL.sub("#", "".join(parts)))
    return " ".join([*_IN_BRACES.sub(_in_order, text).split(), *codes])


def _steady(text: str, job_names: tuple[str, ...]) -> str:
    for job in sorted(job_names, key=len, reverse=True):  # one may be part of another
        if job in text:
            text = _without_job(text, job)
    return _CHANGES_BY_ITSELF.sub("#", text)


def _without_job(text: str, job: str) -> str:
    name = rf"(?<![^\W_]){re.escape(job)}(?![^\W_])"
    if _ORDINARY.fullmatch(job):
        name = rf"(?:(?<=job[ =])|(?<=[\[/])){name}|^{name}(?=[:.])"
    return re.sub(name, "#", text)


def _in_order(members: re.Match[str]) -> str:
    """Return the words of a set, which a program may print in any order."""
    return " ".join(sorted(re.findall(r"\w+", members[0])))

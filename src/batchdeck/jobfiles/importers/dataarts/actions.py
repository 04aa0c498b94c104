"""What a DataArts node does. DataArts pastes parameters into scripts, whereas Batchdeck passes values."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from batchdeck.jobfiles.importers.dataarts.parameters import REFERENCE, Parameters
from batchdeck.model.errors import InvalidInput

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
SHELL_QUOTING = re.compile(
    r"""<<-?[ \t]*(?P<quote>['"\\]?)(?P<marker>\w+)['"]?(?s:.*?)\n\t*(?P=marker)$"""
    r"""|\\.|(?<!\S)\#.*|"(?:[^"\\]|\\[\s\S])*"|(?P<single>'[^']*')""",
    re.MULTILINE,
)
SQL_QUOTING = re.compile(r"""--.*|/\*[\s\S]*?\*/|"[^"]*"|'(?P<string>(?:[^']|'')*)'""")


@dataclass
class Action:
    """Translates one node. It takes the properties that it understands, and leaves the rest."""

    properties: dict[str, str]
    parameters: Parameters
    scripts: Mapping[str, str]
    stem: str  # the path of its script in the home, without a suffix
    files: dict[str, str]

    def translate(self, node_type: str) -> dict[str, Any]:
        kind = node_type.upper()
        if kind == "DUMMY":
            return {"noop": True}
        if kind == "SHELL":
            return {"run": self._shell()}
        if kind == "PYTHON":
            return {"python": self._python()}
        if kind.endswith("SQL"):
            return {"sql": self._sql()}
        if kind in {"RESTAPI", "RESTCLIENT"}:
            return {"http": self._http()}
        raise InvalidInput(f'nodes of type "{node_type}" have no counterpart.')

    def _shell(self) -> str:
        def open_quotes(found: re.Match[str]) -> str:
            """The shell reads `${dt}` from the environment, but not where it is quoted."""
            if found["quote"] and self.parameters.used_in(found[0]):
                raise InvalidInput("its script has a parameter inside a quoted here-document.")
            text = found[0]
            for name in set(self.parameters.used_in(text)) if found["single"] else ():
                text = text.replace(f"${{{name}}}", f"'\"${{{name}}}\"'")
            return text

        script = SHELL_QUOTING.sub(open_quotes, self.parameters.carry(self._script()))
        words = [
            "".join(
                f'"${{{part}}}"' if n % 2 else shlex.quote(part)
                for n, part in enumerate(REFERENCE.split(argument))
                if part
            )
            for argument in self._arguments()
        ]
        return " ".join(["bash", shlex.quote(self._keep(script, ".sh")), *(word or "''" for word in words)])

    def _python(self) -> dict[str, Any]:
        script = self._script()
        if used := self.parameters.used_in(self.parameters.carry(script)):
            self._keep(script, ".py")
            raise InvalidInput(
                f'its script has a value pasted into the code. Read it as os.environ["{used[0]}"] instead.'
            )
        return {"file": self._keep(script, ".py"), "args": self._arguments()}

    def _sql(self) -> dict[str, Any]:
        def bind(found: re.Match[str]) -> str:
            if found[0].startswith(("--", "/*")):
                return REFERENCE.sub(r"\1", found[0])
            if not REFERENCE.search(found["string"] or ""):
                return found[0]
            # A space keeps `LIKE'${x}'` from becoming `LIKE:x`.
            space = " " if found.string[found.start() - 1].isalnum() else ""
            return space + ":" + self.parameters.name_for(found["string"].replace("''", "'"))

        arguments = _pairs(self.properties.pop("scriptArgs", ""), "=", "scriptArgs")
        script = REFERENCE.sub(lambda found: arguments.get(found[1], found[0]), self._script())
        script = self.parameters.require_known(SQL_QUOTING.sub(bind, self.parameters.carry(script)))
        return {"connection": self._required("connectionName"), "file": self._keep(script, ".sql")}

    def _http(self) -> dict[str, Any]:
        url = self._carry(self._required("url"))
        if not url.lower().startswith(("http://", "https://")):
            raise InvalidInput("its URL does not start with http:// or https://.")
        method = self.properties.pop("method", "").strip().upper() or "GET"
        if method not in METHODS:
            raise InvalidInput(f'its method is "{method}", not one of {", ".join(METHODS)}.')
        headers = _pairs(self.properties.pop("headers", ""), "=:", "headers")
        return {
            "url": url,
            "method": method,
            "headers": {name: self._carry(value) for name, value in headers.items()},
            "body": self._carry(self.properties.pop("body", "")) or None,
        }

    def _script(self) -> str:
        name = self._required("scriptName")
        if name not in self.scripts:
            raise InvalidInput(f'its script "{name}" is not in the export. Import a .zip that has it.')
        if not self.scripts[name].strip():
            raise InvalidInput(f'its script "{name}" is empty.')
        return self.scripts[name]

    def _arguments(self) -> list[str]:
        try:
            return shlex.split(self._carry(self.properties.pop("arguments", "")))
        except ValueError:
            raise InvalidInput("its arguments have a quote that is never closed.") from None

    def _carry(self, text: str) -> str:
        return self.parameters.require_known(self.parameters.carry(text))

    def _required(self, key: str) -> str:
        if not (value := self.properties.pop(key, "").strip()):
            raise InvalidInput(f"it has no {key}.")
        return value

    def _keep(self, script: str, suffix: str) -> str:
        self.files[self.stem + suffix] = script.removesuffix("\n") + "\n"
        return self.stem + suffix


def _pairs(text: str, separators: str, what: str) -> dict[str, str]:
    """A JSON object, or lines of `name=value`."""
    try:
        if text.lstrip().startswith("{"):
            return {name: str(value) for name, value in json.loads(text).items()}
        lines = (re.split(f"[{separators}]", line, maxsplit=1) for line in text.splitlines() if line.strip())
        return {name.strip(): value.strip() for name, value in lines}
    except ValueError:
        raise InvalidInput(f"its {what} are neither name=value lines nor a JSON object.") from None

"""Recognising credentials that nobody has declared, by their name or by their place in a line."""

import re

_STARS = "***"
_SECRET_NAME = re.compile(
    r"PASSW(OR)?D|PASSPHRASE|SECRET|TOKEN|CREDENTIAL|WEBHOOK|AUTHORIZATION|SIGNATURE"
    r"|(?<!BY)(?<!COM)PASS(_|$)|_PWD?$|(^|_|API|ACCESS)KEY$|^SIG$",
    re.IGNORECASE,
)
_ONLY_ABOUT_A_SECRET = re.compile(r"(FILE|PATH|DIR|_TTL|_LENGTH)$", re.IGNORECASE)

# These stay text until they are used, since compiling them would slow every command's start.
# In the first few, group 1 is what leads up to the credential.
URL_PASSWORD = r"""(?x)
    ( :// [^\s/:\[]* : )  # the user, which may be a mail address
    (?: [^\s/]+
      # With a slash or a space, it is a password only if it does not begin as a port or a variable does.
      | (?! \d+[\s/?] | \$\{ | \$[A-Z_]+\b | [{%:\s] ) [^\n@'"]{1,100}
    ) (?=@)
"""
_BY_PLACE = (
    URL_PASSWORD,
    r"(?i)(\bcookie: +[\w.-]+=)[^'\"]+",
    r"(?i)(authorization\W{1,6}(?:bearer|basic|token) +)[^\s'\",]+",
    r"(?i)(\bbearer +)(?=[^\s'\",]{16}|[a-z]*\d)[^\s'\",]+",
    r"((?<![\w-])(?:-u|--user|--proxy-user)(?:['\"], |[ =])['\"]?[\w.@-]+:)[^\s'\"]+",
    r"(\b(?:mysql|mariadb)\w*\b.{0,200}?[ '\"]-p)[^\s'\"]+",
    r"(?i)([?&;]key=)[^\s&;'\"]+",
)
_NAME = r"""(?x)
    (?<![\w-])
    (?: (?P<flag>--[\w-]+) (?:['"],\ |\ +) (?!['"]?-)
      | (?P<name>[\w-]+) (?: (?P<colon>:\ +) | \\?['"]\ *(?::|=>)\ * | =(?!=) | \ =\ )
    )
"""
_VALUE = r"""(?x)
    (?P<quote>\\?['"]) (?P<quoted>(?>\\.|.)*?) (?:(?P=quote)|$) | \{[^{}'"]+\} | [^\s&;'"]*[^\s&;'",)}\]]
"""
_COUNT_OR_CODE = r"\d{1,3}"
_PROSE = r"(?:[A-Za-z][a-z']{0,14}|[A-Z]{1,5})[.:]?|https?://.*|\W+"


def looks_secret(name: str) -> bool:
    """Say whether a variable, header or query key of this name usually holds a credential."""
    plain = re.sub(r"\W", "_", name)
    return bool(_SECRET_NAME.search(plain)) and not _ONLY_ABOUT_A_SECRET.search(plain)


def without_credentials(line: str) -> str:
    """Return the line with stars for whatever looks like a credential."""
    for pattern in _BY_PLACE:
        line = re.sub(pattern, rf"\1{_STARS}", line)
    parts = []
    position = 0
    for label in re.finditer(_NAME, line):
        if label.start() < position or not _names_a_credential(label["flag"] or label["name"]):
            continue
        value = re.compile(_VALUE).match(line, label.end())
        if value and not _is_harmless(label, value):
            start, end = value.span("quoted" if value["quote"] else 0)
            parts += [line[position:start], _STARS]
            position = end
    return "".join([*parts, line[position:]])


def _names_a_credential(name: str) -> bool:
    if name.lower() == "key" or name.endswith(("Error", "Exception")):  # "duplicate key", "TokenError"
        return False
    return looks_secret(name) or name.lower() in ("pwd", "accountkey", "privatekey")


def _is_harmless(label: re.Match[str], value: re.Match[str]) -> bool:
    """Say whether the line only speaks of a credential, as "bad token: expired" and "PASS=12" do."""
    if value["quote"]:
        return False
    is_password = "passw" in label[0].lower()
    if re.fullmatch(_COUNT_OR_CODE, value[0]):
        return not is_password
    if not label["colon"]:
        return False
    ends_with_password = is_password and value.end() == len(value.string)
    return bool(re.fullmatch(_PROSE, value[0])) and not ends_with_password

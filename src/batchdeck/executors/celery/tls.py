"""Verifying a broker's certificate, which Celery by itself does not do."""

import ssl
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from batchdeck.model.errors import InvalidInput

_DEMANDS = {"required": ssl.CERT_REQUIRED, "optional": ssl.CERT_OPTIONAL, "none": ssl.CERT_NONE}
_FILES = ("ca_certs", "certfile", "keyfile")


class Broker(NamedTuple):
    url: str
    tls: dict[str, object] | None  # for Celery's `broker_use_ssl`


def verified(url: str) -> Broker:
    """Return how to connect so that TLS, if the URL asks for it, checks the certificate and the host name.

    The URL's own `ssl_*` options leave it, since they would replace these defaults and not add to them.
    Several URLs, with `;` between them, are one broker's hosts and share their options.
    """
    options: dict[str, str] = {}
    plain_urls = []
    for host_url in url.split(";"):
        address, _, query = host_url.partition("?")
        pairs = parse_qsl(query)
        options |= {key: value for key, value in pairs if key.startswith("ssl")}
        others = urlencode([(key, value) for key, value in pairs if not key.startswith("ssl")])
        plain_urls.append(f"{address}?{others}".removesuffix("?"))
    scheme = url.partition("://")[0].lower()
    if scheme not in ("rediss", "amqps") and not options:
        return Broker(url, None)

    demand = _demand(options.get("ssl_cert_reqs", "required"))
    checks_name = demand != ssl.CERT_NONE and options.get("ssl_check_hostname", "").lower() != "false"
    tls: dict[str, object]
    if "amqp" in scheme:
        tls = {name: options[f"ssl_{name}"] for name in _FILES if f"ssl_{name}" in options}
        tls["cert_reqs"] = demand
        if checks_name:  # None stands for whichever host it connects to
            tls["server_hostname"] = urlsplit(url).hostname if len(plain_urls) == 1 else None
    else:
        tls = {key: value for key, value in options.items() if key != "ssl"}
        tls |= {"ssl_cert_reqs": demand, "ssl_check_hostname": checks_name}
    return Broker(";".join(plain_urls), tls)


def _demand(text: str) -> ssl.VerifyMode:
    word = text.lower().removeprefix("cert_")
    if word not in _DEMANDS:
        raise InvalidInput(f'ssl_cert_reqs is "{text}" in the broker\'s URL; write required or none.')
    return _DEMANDS[word]

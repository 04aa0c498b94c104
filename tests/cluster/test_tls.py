"""A broker behind TLS, with a certificate that only its own file vouches for."""

import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from batchdeck.executors.celery.broker import celery_app
from support.servers import free_port, is_listening, program
from support.shell import wait_for

pytest.importorskip("celery")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """One file with a key and a certificate, which is for 127.0.0.1 alone."""
    file = tmp_path_factory.mktemp("tls") / "broker.pem"
    command = [program("openssl", "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    command += ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", file, "-out", file], check=True, capture_output=True)
    return file


@pytest.fixture(scope="module")
def redis_port(certificate):
    port = free_port()
    command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", "0", "--save", ""]
    command += ["--tls-port", str(port), "--tls-auth-clients", "no"]
    command += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: is_listening(port))
            yield port
        finally:
            server.kill()


def failure_to_connect(url):
    try:
        with celery_app(url).connection_for_write() as connection:
            connection.connect()
    except Exception as error:
        return str(error)
    return ""


CASES = [
    ("127.0.0.1", "", False),
    ("127.0.0.1", "?ssl_ca_certs={}", True),
    ("localhost", "?ssl_ca_certs={}", False),
    ("127.0.0.1", "?ssl_cert_reqs=none", True),
]


@pytest.mark.parametrize(("host", "query", "is_trusted"), CASES)
def test_redis_is_verified(redis_port, certificate, host, query, is_trusted):
    failure = failure_to_connect(f"rediss://{host}:{redis_port}/0{query.format(certificate)}")
    assert failure == "" if is_trusted else "CERTIFICATE_VERIFY_FAILED" in failure


@pytest.mark.parametrize(("host", "query", "is_trusted"), CASES)
def test_amqp_is_spoken_only_to_a_verified_server(certificate, host, query, is_trusted):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    heard = []

    def listen():
        with suppress(OSError), context.wrap_socket(server.accept()[0], server_side=True) as client:
            heard.append(client.recv(4))

    with socket.create_server(("127.0.0.1", 0)) as server:
        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        failure_to_connect(f"amqps://{host}:{server.getsockname()[1]}/{query.format(certificate)}")
        listener.join()
    assert (heard == [b"AMQP"]) == is_trusted
